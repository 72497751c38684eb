#!/usr/bin/env bash
# Provides Chromium: one that is already here, else the system's package, else Playwright's download.
source "$(dirname "$0")/common.sh"

installed_chromium() {
  local candidate
  for candidate in "${CHROMIUM:-}" chromium chromium-browser google-chrome google-chrome-stable \
    '/Applications/Chromium.app/Contents/MacOS/Chromium' \
    '/Applications/Google Chrome.app/Contents/MacOS/Google Chrome'; do
    # Asking for the version weeds out Ubuntu's stub, which only says to install a snap.
    if "$candidate" --version >/dev/null 2>&1; then
      command -v "$candidate"
      return
    fi
  done
  return 1
}

if browser=$(installed_chromium) || { apt_install chromium && browser=$(installed_chromium); }; then
  launcher chromium "$browser"
else
  export PLAYWRIGHT_BROWSERS_PATH=$cache/playwright
  node_modules/.bin/playwright-core install --no-shell chromium
  launcher chromium "$(node --print "require('playwright-core').chromium.executablePath()")"
fi
