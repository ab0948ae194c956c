// Light or dark: as the system has it, until the reader chooses.

/** A canvas listens for this on the window, since style sheets do not reach into it. */
const THEME_EVENT = 'themechange';

function makeThemeButton() {
  const root = document.documentElement;
  const prefersDark = matchMedia('(prefers-color-scheme: dark)');
  const button = makeButton('', () => setTheme(root.dataset.theme !== 'dark'));

  /** @param {boolean} isDark */
  function setTheme(isDark) {
    root.dataset.theme = isDark ? 'dark' : 'light';
    button.textContent = isDark ? 'Light' : 'Dark';
    dispatchEvent(new Event(THEME_EVENT));
  }

  button.id = 'theme';
  button.title = 'Change the theme';
  prefersDark.addEventListener('change', () => setTheme(prefersDark.matches));
  setTheme(prefersDark.matches);
  return button;
}
