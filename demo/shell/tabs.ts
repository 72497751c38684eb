import { element } from './dom.js';

export interface Tab {
  id: string;
  title: string;
  load(): Promise<{ mount(root: HTMLElement): Promise<void> }>;
}

/** Shows the tab that the URL's hash names. A tab loads when first shown and then stays, so that its run goes on. */
export function showTabs(tabs: Tab[]): void {
  const links = tabs.map(({ id, title }) => element('a', { href: `#${id}` }, title));
  const roots = tabs.map(({ id }) => element('div', { className: `${id}-tab` }));
  const mounted = new Set<Tab>();
  document.querySelector('nav')?.append(...links);
  document.querySelector('main')?.append(...roots);

  function showCurrent(): void {
    const current = tabs.find(({ id }) => location.hash === `#${id}`) ?? tabs[0];
    document.title = `${current.title} · wasmtrain: train a model in this page`;
    tabs.forEach((tab, index) => {
      roots[index].hidden = tab !== current;
      links[index].setAttribute('aria-current', tab === current ? 'page' : 'false');
    });
    if (mounted.has(current)) return;
    mounted.add(current);
    void current.load().then((module) => module.mount(roots[tabs.indexOf(current)]));
  }
  addEventListener('hashchange', showCurrent);
  showCurrent();
}
