// Requests to the service. The token travels only as a bearer header, which no other site can make a browser send.

const [PATIENCE_MS, CHANGE_PATIENCE_MS, FILE_PATIENCE_MS] = [60_000, 20_000, 20 * 60_000];
const UNANSWERED = "the service does not answer";

export class Refusal extends Error {
  /** @param {string} message @param {number} status */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/**
 * `expired` is called when the service no longer knows the token.
 * @param {string} token @param {() => void} expired @param {string} root
 */
export function connect(token, expired = () => {}, root = "api/v1") {
  /** @param {string} method @param {string} path @param {{query?: object, body?: any, signal?: AbortSignal}} parts */
  async function respond(method, path, { query = {}, body, signal } = {}) {
    const given = Object.entries(query)
      .flatMap(([name, values]) => [values].flat().map((value) => [name, value]))
      .filter(([, value]) => value != null && value !== "");
    const isJson = body !== undefined && !(body instanceof Blob);
    const headers = { Authorization: `Bearer ${token}`, ...(isJson && { "Content-Type": "application/json" }) };
    /** @type {RequestInit} */
    const options = { method, headers, signal, credentials: "omit", body: isJson ? JSON.stringify(body) : body };
    const response = await fetch(`${root}/${path}?${new URLSearchParams(given)}`, options).catch((error) => {
      throw signal?.aborted ? error : new Refusal("the service cannot be reached", 0);
    });
    if (response.ok) return response;
    if (response.status === 401) expired();
    const answer = await response.json().catch(() => ({}));
    throw new Refusal(
      answer.detail ?? answer.rejected?.[0].reason ?? `the service answered ${response.status}`,
      response.status,
    );
  }

  /**
   * @param {"POST" | "PUT" | "PATCH" | "DELETE"} method
   * @param {string} path @param {object} [body] @param {object} [query] @param {number} [patienceMs]
   */
  function send(method, path, body, query, patienceMs = body instanceof Blob ? FILE_PATIENCE_MS : CHANGE_PATIENCE_MS) {
    return patiently(patienceMs, `${UNANSWERED}, so this may or may not have been done`, async (signal) => {
      const response = await respond(method, path, { body, query, signal });
      return response.status === 204 ? null : response.json().catch(cutShort);
    });
  }

  /**
   * It gives up when nothing has come for `patienceMs`, so a long answer on a slow line still gets through.
   * @template {keyof Answers} Path
   * @param {Path} path @param {object} [query] @param {AbortSignal} [signal]
   * @returns {Promise<Answers[Path]>}
   */
  function get(path, query, signal, patienceMs = PATIENCE_MS) {
    const read = async (own, progressed) =>
      readJson(await respond("GET", path, { query, signal: own }), progressed).catch(cutShort);
    return patiently(patienceMs, UNANSWERED, read, signal);
  }

  /** @param {string} path @param {object} [query] */
  function file(path, query) {
    return patiently(FILE_PATIENCE_MS, UNANSWERED, async (signal) => {
      const response = await respond("GET", path, { query, signal });
      const name = response.headers.get("Content-Disposition").match(/filename="(.*)"/)[1];
      return { name, content: await response.blob().catch(cutShort) };
    });
  }

  return {
    send,
    get,
    file,
    of: (population) => connect(token, expired, `${root}/populations/${encodeURIComponent(population)}`),
  };
}

/**
 * Gives a request up, with this complaint, when it has made no progress for so long.
 * @template Answer
 * @param {number} patienceMs @param {string} complaint
 * @param {(signal: AbortSignal, progressed: () => void) => Promise<Answer>} ask @param {AbortSignal} [signal]
 */
async function patiently(patienceMs, complaint, ask, signal) {
  const request = new AbortController();
  const abort = () => request.abort();
  let timer;
  const wait = () => {
    clearTimeout(timer);
    timer = setTimeout(abort, patienceMs);
  };
  signal?.throwIfAborted();
  signal?.addEventListener("abort", abort);
  try {
    wait();
    return await ask(request.signal, wait);
  } catch (error) {
    signal?.throwIfAborted();
    throw request.signal.aborted ? new Refusal(complaint, 0) : error;
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener("abort", abort);
  }
}

/** @param {Response} response @param {() => void} progressed */
async function readJson(response, progressed) {
  const [reader, chunks] = [response.body.getReader(), []];
  for (let next = await reader.read(); !next.done; next = await reader.read()) {
    chunks.push(next.value);
    progressed();
  }
  return JSON.parse(await new Blob(chunks).text());
}

/** @returns {never} */
function cutShort() {
  throw new Refusal("the service's answer was cut short", 0);
}
