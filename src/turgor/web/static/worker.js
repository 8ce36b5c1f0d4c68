// Opens the page where the server can't be reached. The server puts FILES before this. Answers are never cached.

const PATIENCE_MS = 3000;

addEventListener("install", (event) => {
  const fresh = ["./", ...FILES].map((path) => new Request(path, { cache: "no-cache" }));
  event.waitUntil(caches.open(FILES[0]).then((cache) => cache.addAll(fresh)).then(() => skipWaiting()));
});

addEventListener("activate", (event) => {
  const old = caches.keys().then((names) => names.filter((name) => name !== FILES[0]));
  event.waitUntil(old.then((names) => Promise.all(names.map((name) => caches.delete(name)))));
});

async function page(request) {
  const late = new Promise((done) => setTimeout(done, PATIENCE_MS));
  const asked = fetch(request), answer = await Promise.race([asked.catch(() => null), late]);
  return answer?.status < 500 ? answer : (await caches.match("./")) ?? asked;
}

addEventListener("fetch", (event) => {
  const { request } = event, { pathname } = new URL(request.url);
  if (pathname === "/") event.respondWith(page(request));
  else if (pathname.startsWith("/static/")) event.respondWith(caches.match(request).then((kept) => kept ?? fetch(request)));
});
