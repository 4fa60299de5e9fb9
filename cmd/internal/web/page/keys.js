// The daemon's names for the browser's keys. The daemon then encodes each as the program wants it.

/** @type {Record<string, string | undefined>} */
const renamed = { ArrowUp: 'Up', ArrowDown: 'Down', ArrowLeft: 'Left', ArrowRight: 'Right' };
const named = /^(Enter|Tab|Escape|Backspace|Delete|Insert|Home|End|Page(Up|Down)|F([1-9]|1[0-2]))$/;

/** Returns Ctrl with a character, if there is such a key. @param {string} character */
export const withCtrl = (character) =>
	/^[a-z@[\\\]^_/?2-8 -]$/i.test(character) ? `C-${character === ' ' ? 'Space' : character.toLowerCase()}` : undefined;

/**
 * Returns nothing for a key that makes text, which arrives as input, and for one that is the browser's.
 * @param {KeyboardEvent} event
 */
export function keyName(event) {
	const { key, ctrlKey, altKey, shiftKey } = event;
	const pastes = (ctrlKey && key.toLowerCase() === 'v') || (shiftKey && key === 'Insert');
	if (event.isComposing || event.metaKey || event.getModifierState('AltGraph') || pastes) {
		return undefined;
	}
	const alt = altKey ? 'M-' : '';
	if (renamed[key] || named.test(key)) {
		return `${ctrlKey ? 'C-' : ''}${alt}${shiftKey ? 'S-' : ''}${renamed[key] ?? key}`;
	}
	if (ctrlKey) {
		// On a layout with other letters, Ctrl goes with the Latin letter of the same key.
		const name = withCtrl(key) ?? withCtrl(/^Key(.)$/.exec(event.code)?.[1] ?? '');
		return name && alt + name;
	}
	// On a Mac, Option makes characters: many layouts have no other way to @, | or a bracket.
	return altKey && !navigator.platform.startsWith('Mac') && /^[!-~]$/.test(key) ? alt + key : undefined;
}
