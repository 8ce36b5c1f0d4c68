// Calling the server. Every call ends: with its answer, with a refusal, or with silence.

const SILENCE_MS = 10_000;
// By path, how many times as long to wait. A large table may need more time than a stall should get at first.
const patience = new Map();

// An error has the `status` and the `answer` of the refusal. Its status is 0 where nobody knows whether the request arrived.
export function api(path, method = "GET", body = undefined, { silenceMs = SILENCE_MS, signal } = {}) {
  return new Promise((resolve, reject) => {
    if (signal?.aborted) return reject(Object.assign(new Error("The server doesn't answer."), { status: 0 }));
    // Unlike fetch, this tells of an upload's progress, so a slow send isn't taken for a stalled one.
    const request = new XMLHttpRequest(), begun = Date.now();
    let timer;
    const giveUp = () => {
      patience.set(path, Math.min(2 * (patience.get(path) ?? 1), 4));
      request.abort();
    };
    const alive = () => {
      clearTimeout(timer);
      timer = setTimeout(giveUp, silenceMs * (patience.get(path) ?? 1));
    };
    const fail = (message, status, answer) => reject(Object.assign(new Error(message), { status, answer }));
    request.onprogress = request.upload.onprogress = alive;
    request.onloadend = () => {
      clearTimeout(timer);
      const { status, response } = request, edition = request.getResponseHeader("turgor-page");
      // Without that header, the answer is a proxy's or a hotspot's.
      if (!edition || (status < 300 && !response && status !== 204 && method !== "PUT")) return fail("The server doesn't answer.", 0);
      if (Date.now() - begun < silenceMs) patience.delete(path);
      if (edition !== document.body.dataset.edition) dispatchEvent(new CustomEvent("outdated", { detail: edition }));
      if (status < 300) resolve(response);
      else fail(response?.detail ?? `The server answered ${status}.`, status, response);
    };
    signal?.addEventListener("abort", () => request.abort());
    request.open(method, `api/${path}`);
    request.responseType = "json";
    request.setRequestHeader("X-UTC-Offset", utcOffsetMinutes());
    const json = body && !(body instanceof FormData);
    if (json) request.setRequestHeader("Content-Type", "application/json");
    request.send(json ? JSON.stringify(body) : body);
    alive();
  });
}

export function form(fields) {
  const data = new FormData();
  for (const [name, value] of Object.entries(fields)) data.append(name, value);
  return data;
}

export const query = (fields) => new URLSearchParams(fields);

// Plain HTTP has no crypto.randomUUID.
export const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

// East of UTC. The server counts days as the phone does.
export const utcOffsetMinutes = () => -new Date().getTimezoneOffset();

// The phone's own time, with no zone, as a camera would record it.
export const localTime = () => new Date(Date.now() + utcOffsetMinutes() * 60_000).toISOString().slice(0, 19);

export const localDay = () => localTime().slice(0, 10);
