// Live video. An answer is shown only while its frame is recent, and the camera runs only while it can be seen.

import { api, form, newKey } from "./api.js";
import { $, capital, finding, sentence } from "./common.js";

const PAUSE_MS = 100;
const RETRY_MS = 1000;
const FRESH_MS = 2500;
const UNUSABLE = ["no_usable_input", "few_usable_inputs"];
// Set from the tap on, so that a camera which opens late can tell that it is no longer wanted.
let run = null;

export const canGoLive = Boolean(navigator.mediaDevices?.getUserMedia);
export const isLive = () => Boolean(run?.playing);

// The whole frame at its own size, so that the model sees what it would see in a photo.
export function grab() {
  const video = $("video");
  const canvas = Object.assign(document.createElement("canvas"), { width: video.videoWidth, height: video.videoHeight });
  canvas.getContext("2d").drawImage(video, 0, 0);
  return new Promise((done) => canvas.toBlob((blob) => done(new File([blob], "camera.jpg", { type: "image/jpeg" })), "image/jpeg", 0.92));
}

export async function start(model) {
  stop();
  const own = (run = {}), video = { facingMode: "environment", width: { ideal: 1280 } };
  own.stream = await navigator.mediaDevices.getUserMedia({ video }).catch((error) => {
    throw new Error(`The camera can't be used (${error.message}). Allow it in the browser, or take single photos.`);
  });
  if (run !== own) return release(own);
  // A camera that was taken away leaves its last picture on the screen.
  for (const track of own.stream.getTracks()) track.onended = track.onmute = stop;
  $("video").srcObject = own.stream;
  $("live").hidden = false;
  say("", "Looking…");
  own.playing = await $("video").play().then(() => true, () => false);
  if (run !== own) return;
  if (!own.playing) return stop();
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

async function follow(model, own) {
  const camera = newKey(), silent = () => say("", "No answer for this view. Save it, and it will be sent later.");
  while (run === own) {
    const grabbed = Date.now();
    const answer = await api("preview", "POST", form({ model: model.id, camera, frame: await grab() }), { silenceMs: 2 * FRESH_MS }).catch((error) => error);
    if (run !== own) return;
    const leftMs = grabbed + FRESH_MS - Date.now(), { result } = answer;
    clearTimeout(own.expiry);
    if (result && leftMs > 0) {
      const found = UNUSABLE.includes(result.doubt) ? capital(answer.reason || result.reason) : finding(result, model);
      say(result.decision, `${capital(result.decision)} · ${sentence(found)} ${answer.advice}`);
      own.expiry = setTimeout(silent, leftMs);
    } else if (!result && answer.status) say("", answer.message);
    else silent();
    await new Promise((done) => setTimeout(done, result ? PAUSE_MS : RETRY_MS));
  }
}
