// Where the token is kept: for this tab alone, unless the user asks to stay signed in.

const KEY = "ethostream token";

export const storedToken = () => sessionStorage.getItem(KEY) ?? localStorage.getItem(KEY);
/** @param {string} token @param {boolean} lasting */
export const storeToken = (token, lasting) => (lasting ? localStorage : sessionStorage).setItem(KEY, token);

export function forgetToken() {
  for (const storage of [sessionStorage, localStorage]) storage.removeItem(KEY);
}

/** The token of a sign-in link, which is at once removed from the address. */
export function takeLinkedToken() {
  if (!location.hash.startsWith("#token=")) return null;
  const token = location.hash.slice("#token=".length);
  history.replaceState(null, "", location.pathname);
  return token;
}
