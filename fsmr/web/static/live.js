// Follows the server's stream of events: a new build, a build under way, or no server at all.

import { catchUp } from "./pages.js";

const offline = document.querySelector("#offline");
const doing = document.querySelector("#doing");
let source = null;
let silence = 0;

function connect() {
  source = new EventSource("/events");
  source.onmessage = (event) => {
    const news = JSON.parse(event.data);
    setOnline(true);
    // A build that turns out to have nothing to tell just falls silent.
    clearTimeout(silence);
    doing.textContent = news.doing;
    silence = setTimeout(() => (doing.textContent = ""), 1500);
    catchUp(news.version);
  };
  source.onerror = () => {
    setOnline(false);
    if (source.readyState === EventSource.CLOSED) setTimeout(follow, 1000); // it has given up by itself
  };
}

function setOnline(isOnline) {
  offline.hidden = isOnline;
  document.documentElement.classList.toggle("offline", !isOnline);
}

// A browser has six connections to a server, so tabs in the background give theirs up.
function follow() {
  source?.close();
  if (!document.hidden) connect();
}

export function start() {
  document.addEventListener("visibilitychange", follow);
  follow();
}
