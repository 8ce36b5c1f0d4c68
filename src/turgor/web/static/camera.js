// Live video. An answer is shown only while its frame is recent, and the camera runs only while it can be seen.

import { api, form, newKey } from "./api.js";
import { $, capital, finding, problem, sentence } from "./common.js";

const PAUSE_MS = 100;
const RETRY_MS = 1000;
const FRESH_MS = 2500;
const FRAME_MS = 20;
const SETTLE_MS = 2000;
const SAMPLE_PX = 64;
const UNUSABLE = ["no_usable_input", "few_usable_inputs"];
// Set from the tap on, so that a camera which opens late can tell that it is no longer wanted.
let run = null;

export const canGoLive = Boolean(navigator.mediaDevices?.getUserMedia);
export const isLive = () => Boolean(run?.playing);

const pause = (ms) => new Promise((done) => setTimeout(done, ms));

function picture(width, height) {
  const canvas = Object.assign(document.createElement("canvas"), { width, height }), context = canvas.getContext("2d");
  // Smoothing would average the sensor's noise away.
  context.imageSmoothingEnabled = false;
  context.drawImage($("video"), 0, 0, width, height);
  return context;
}

const samplePixels = () => picture(SAMPLE_PX, SAMPLE_PX).getImageData(0, 0, SAMPLE_PX, SAMPLE_PX).data.join();

function stopped() {
  stop();
  problem("The camera has stopped, and its last view was not saved. Tap Live camera to start it again, or take a photo.");
}

// The next frame, whole, so that the model sees what it would see in a photo. It is null if the camera stops first.
// A camera can freeze with no event, but a working one never repeats a picture exactly.
export async function grab() {
  const own = run, before = samplePixels(), deadline = Date.now() + FRESH_MS;
  while (run === own && samplePixels() === before) {
    if (Date.now() > deadline) stopped();
    else await pause(FRAME_MS);
  }
  if (run !== own) return null;
  const { canvas } = picture($("video").videoWidth, $("video").videoHeight);
  const blob = await new Promise((done) => canvas.toBlob(done, "image/jpeg", 0.92));
  return new File([blob], "camera.jpg", { type: "image/jpeg" });
}

export async function start(model) {
  stop();
  problem("");
  const own = (run = {}), video = { facingMode: "environment", width: { ideal: 1280 } };
  own.stream = await navigator.mediaDevices.getUserMedia({ video }).catch((error) => {
    throw new Error(`The camera can't be used (${error.message}). Allow it in the browser, or take single photos.`);
  });
  if (run !== own) return release(own);
  // A camera that was taken away leaves its last picture on the screen.
  for (const track of own.stream.getTracks()) track.onended = track.onmute = stopped;
  $("video").srcObject = own.stream;
  $("live").hidden = false;
  say("", "Looking…");
  own.playing = await $("video").play().then(() => true, () => false);
  if (run !== own) return;
  if (!own.playing) return stopped();
  dispatchEvent(new Event("camera"));
  $("live").scrollIntoView({ block: "center" });
  follow(model, own);
}

const release = (own) => own?.stream?.getTracks().forEach((track) => track.stop());

export function stop() {
  release(run);
  clearTimeout(run?.expiry);
  run = null;
  $("live").hidden = true;
  dispatchEvent(new Event("camera"));
}

function say(decision, text) {
  $("live-result").className = decision;
  $("live-result").textContent = text;
}

// An answer that changes is Check until it has held for a while, so a borderline one can't flicker.
function steadier(model) {
  let last = null, changedAt = 0, wordedAt = 0, text = "";
  return ({ result, reason, advice }) => {
    const now = Date.now(), kind = `${result.decision} ${result.doubt}`;
    if (last && kind !== last) changedAt = now;
    last = kind;
    if (now - changedAt < SETTLE_MS) return ["check", "Check · The answer isn't steady. Hold still, or feel the soil."];
    if (now - wordedAt >= SETTLE_MS) {
      const found = UNUSABLE.includes(result.doubt) ? reason || result.reason : finding(result, model);
      text = `${capital(result.decision)} · ${sentence(found)} ${advice}`;
      wordedAt = now;
    }
    return [result.decision, text];
  };
}

async function follow(model, own) {
  const camera = newKey(), steady = steadier(model);
  const silent = () => say("", "No answer for this view. Save it, and it will be sent later.");
  while (run === own) {
    const frame = await grab(), grabbed = Date.now();
    if (!frame) return;
    const answer = await api("preview", "POST", form({ model: model.id, camera, frame }), { silenceMs: 2 * FRESH_MS }).catch((error) => error);
    if (run !== own) return;
    const leftMs = grabbed + FRESH_MS - Date.now();
    clearTimeout(own.expiry);
    if (answer.result && leftMs > 0) {
      say(...steady(answer));
      own.expiry = setTimeout(silent, leftMs);
    } else if (!answer.result && answer.status) say("", answer.message);
    else silent();
    await pause(answer.result ? PAUSE_MS : RETRY_MS);
  }
}
