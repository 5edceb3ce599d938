// Where the token is kept: for this tab alone, unless the user asks to stay signed in.

const [KEY, SINCE, SIGNED_OUT] = ["ethostream token", "ethostream signed in", "ethostream signed out"];

export function storedToken() {
  // A tab that the browser had put to sleep has not heard of a sign-out.
  if (+localStorage.getItem(SIGNED_OUT) > +sessionStorage.getItem(SINCE)) sessionStorage.clear();
  return sessionStorage.getItem(KEY) ?? localStorage.getItem(KEY);
}

/** @param {string} token @param {boolean} lasting */
export function storeToken(token, lasting) {
  (lasting ? localStorage : sessionStorage).setItem(KEY, token);
  sessionStorage.setItem(SINCE, String(Math.max(Date.now(), +localStorage.getItem(SIGNED_OUT))));
}

/** Drafts go with it, since they hold places. */
export function forgetToken() {
  sessionStorage.clear();
  localStorage.removeItem(KEY);
}

export function signOutEverywhere() {
  forgetToken();
  localStorage.setItem(SIGNED_OUT, String(Math.max(Date.now(), +localStorage.getItem(SIGNED_OUT)) + 1));
}

/** @param {() => void} listener */
export function onSignOutElsewhere(listener) {
  addEventListener("storage", ({ key }) => key === SIGNED_OUT && listener());
}

/** The token or the invitation of a link, which is at once removed from the address. */
export function takeLink() {
  const [, kind, secret] = location.hash.match(/^#(token|invitation)=(.*)/) ?? [];
  if (!kind) return null;
  history.replaceState(null, "", location.pathname);
  return { kind, secret };
}
