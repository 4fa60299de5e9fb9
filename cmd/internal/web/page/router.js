// Each view has a URL, and a link to one opens it without loading the page again.

/** It sends `navigate` when the URL has changed. */
export const router = new EventTarget();

/** @param {string} path @param {Record<string, string | number | undefined>} params */
export function urlOf(path, params) {
	const given = Object.entries(params).filter(([, value]) => value !== undefined && value !== '');
	return given.length ? `${path}?${new URLSearchParams(given.map(([name, value]) => [name, String(value)]))}` : path;
}

/** @param {string} url */
export function navigate(url) {
	history.pushState(null, '', url);
	router.dispatchEvent(new Event('navigate'));
}

addEventListener('popstate', () => router.dispatchEvent(new Event('navigate')));

addEventListener('click', (event) => {
	const link = event.target instanceof Element ? event.target.closest('a') : null;
	if (link?.getAttribute('href')?.startsWith('/') && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
		event.preventDefault();
		navigate(link.href);
	}
});
