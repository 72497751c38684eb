#!/usr/bin/env bash
# Provides Firefox: one that is already here, else Debian's package.
source "$(dirname "$0")/common.sh"

installed_firefox() {
  local candidate
  for candidate in "${FIREFOX:-}" firefox-esr firefox '/Applications/Firefox.app/Contents/MacOS/firefox'; do
    if "$candidate" --version >/dev/null 2>&1; then
      command -v "$candidate"
      return
    fi
  done
  return 1
}

browser=$(installed_firefox) || { apt_install firefox-esr && browser=$(installed_firefox); } ||
  fail "could not install Firefox. Put it on PATH, or name it in \$FIREFOX."

launcher firefox "$browser"
