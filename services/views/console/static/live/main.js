// Signs the user in, by an invitation, a link, a stored token or the form, and opens the console.

import { fill, h } from "../page/dom.js";
import { capital } from "../page/format.js";
import { connect, Refusal } from "./api.js";
import { copyField, field, form, tick } from "./forms.js";
import { openConsole } from "./shell.js";
import { forgetToken, onSignOutElsewhere, signOutEverywhere, storedToken, storeToken, takeLink } from "./token.js";

const STAY = "Stay signed in on this device";

let visit = new AbortController();

/** `accepted` is called before the console opens. @param {string} token */
async function signIn(token, accepted = () => {}) {
  if (!/^[\x21-\x7e]+$/.test(token)) throw new Refusal("that is not a token", 401);
  const session = await connect(token).get("session");
  if (session.role === "ingest")
    throw new Refusal("this token can only send records; use a viewer's or an admin's", 403);
  accepted();
  visit.abort();
  visit = new AbortController();
  const { signal } = visit;
  const expired = () => signal.aborted || leave(forgetToken, "the token has been revoked");
  const signOut = () => leave(signOutEverywhere);
  openConsole({ api: connect(token, expired), session, signal, signOut, reopen: () => signIn(token) });
}

/** @param {() => void} forget @param {string} [reason] */
function leave(forget, reason) {
  forget();
  showForm(reason);
}

/** @param {...Child} content */
function showDoor(...content) {
  visit.abort();
  document.title = "Sign in · Ethostream";
  const heading = h("header.wordmark", h("img", { src: "static/icon.svg", alt: "" }), h("h1", "Ethostream"));
  fill(document.body, h("main.sign-in", h(".card", heading, content)));
}

/** @param {string} token @param {boolean} lasting */
function keepOnly(token, lasting) {
  forgetToken();
  storeToken(token, lasting);
}

/** @param {string} [reason] */
function showForm(reason) {
  const secret = { name: "token", type: "password", required: true, autocomplete: "current-password", autofocus: true };
  const submit = ({ token, lasting }) => signIn(token, () => keepOnly(token, lasting));
  showDoor(
    form(
      { verb: "Sign in", submit, problem: reason && `${capital(reason)}.` },
      field("Token", secret),
      tick(STAY, { name: "lasting" }),
    ),
    h(
      "p.note",
      "Ask an admin for an invitation. On the service's machine, this makes a token: ",
      h("code", "ethostream token add --role admin"),
    ),
  );
}

/** It waits for a press, so that a messenger's preview of the link does not use it up. @param {string} invitation */
function showInvitation(invitation) {
  const submit = async ({ lasting }) => {
    const { token } = await connect(encodeURIComponent(invitation)).send("POST", "invitations/accepted");
    keepOnly(token, lasting);
    showDoor(
      form(
        { verb: "Continue", submit: () => signIn(token) },
        h("p", "You are signed in. To come back after signing out you need this token, which cannot be shown again."),
        copyField("Your token", token),
      ),
    );
  };
  showDoor(
    form(
      { verb: "Accept", submit },
      h("p", "This link signs you in. It works once, so open it on the device that you will use."),
      tick(STAY, { name: "lasting", checked: true }),
    ),
  );
}

/** @param {ReturnType<typeof takeLink>} link */
async function start(link) {
  if (link?.kind === "invitation") return showInvitation(link.secret);
  const token = link?.secret ?? storedToken();
  if (!token) return showForm();
  try {
    await signIn(token, () => link && storeToken(token, false));
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    if (error.status === 401 || error.status === 403)
      return link ? showForm(error.message) : leave(forgetToken, error.message);
    showDoor(form({ verb: "Try again", submit: () => start(link), problem: `${capital(error.message)}.` }));
  }
}

addEventListener("hashchange", (event) => {
  const link = takeLink();
  if (!link) return;
  event.stopImmediatePropagation();
  start(link);
});
onSignOutElsewhere(() => leave(forgetToken));
start(takeLink());
