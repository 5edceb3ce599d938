// Signs the user in, by a link, a stored token or the form, and opens the console.

import { fill, h } from "../page/dom.js";
import { capital } from "../page/format.js";
import { connect, Refusal } from "./api.js";
import { field, form } from "./forms.js";
import { openConsole } from "./shell.js";
import { forgetToken, storedToken, storeToken, takeLinkedToken } from "./token.js";

let visit = new AbortController();

/** @param {string} token */
async function signIn(token) {
  if (!/^[\x21-\x7e]+$/.test(token)) throw new Refusal("that is not a token", 401);
  const session = await connect(token).get("session");
  if (session.role === "ingest")
    throw new Refusal("this token can only send records; use a viewer's or an admin's", 403);
  visit.abort();
  visit = new AbortController();
  const { signal } = visit;
  const expired = () => signal.aborted || signOut("the token has been revoked");
  openConsole({ api: connect(token, expired), session, signal, signOut: () => signOut() });
}

/** @param {string} [reason] */
function signOut(reason) {
  forgetToken();
  showForm(reason);
}

/** @param {string} [reason] */
function showForm(reason) {
  visit.abort();
  document.title = "Sign in · Ethostream";
  const fields = [
    field("Token", {
      name: "token",
      type: "password",
      required: true,
      autocomplete: "current-password",
      autofocus: true,
    }),
    h("label.tick", h("input", { type: "checkbox", name: "lasting" }), "Stay signed in on this device"),
  ];
  const submit = async ({ token, lasting }) => {
    await signIn(token);
    forgetToken();
    storeToken(token, lasting);
  };
  const advice = h(
    "p.note",
    "Whoever runs the service makes one with ",
    h("code", "ethostream token add --role viewer"),
  );
  const heading = h("header.wordmark", h("img", { src: "static/icon.svg", alt: "" }), h("h1", "Ethostream"));
  fill(
    document.body,
    h(
      "main.sign-in",
      h(".card", heading, form({ verb: "Sign in", submit, problem: reason && `${capital(reason)}.` }, fields), advice),
    ),
  );
}

/** @param {string} linked */
async function start(linked) {
  const token = linked ?? storedToken();
  if (!token) return showForm();
  try {
    await signIn(token);
    if (linked) storeToken(linked, false);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    if (!linked && error.status === 401) forgetToken();
    showForm(error.message);
  }
}

addEventListener("hashchange", (event) => {
  const linked = takeLinkedToken();
  if (linked === null) return;
  event.stopImmediatePropagation();
  start(linked);
});
start(takeLinkedToken());
