// Shows times in the reader's zone, centres wide graphs, and keeps a pact's page current. Every page also works without it.

const local = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "long" });
const pause = (ms) => new Promise((resume) => setTimeout(resume, ms));
const status = document.body.appendChild(Object.assign(document.createElement("p"), { className: "status", role: "status" }));

function finish() {
  for (const time of document.querySelectorAll("time")) time.textContent = local.format(new Date(time.dateTime));
  for (const graph of document.querySelectorAll(".graph")) graph.scrollLeft = (graph.scrollWidth - graph.clientWidth) / 2;
}

async function read(url, signal) {
  const answer = await fetch(url, { signal });
  if (!answer.ok) throw new Error(`the server answered ${answer.status}`);
  return answer.text();
}

// Swaps the article, and keeps what the reader had opened or focused.
function show(article, page) {
  const fresh = page.querySelector("article");
  for (const { id, open } of article.querySelectorAll("details")) page.getElementById(id)?.toggleAttribute("open", open);
  const twins = (root) => [...root.querySelectorAll("a, summary")].filter((stop) => stop.isEqualNode(focused));
  const focused = document.activeElement;
  const place = twins(article).indexOf(focused);
  document.title = page.title;
  article.replaceWith(fresh);
  twins(fresh)[place]?.focus({ preventScroll: true });
  finish();
}

// A hidden tab gives up its connection, since a browser has only six for a server.
let polling;
document.addEventListener("visibilitychange", () => polling?.abort());

finish();
for (let article; (article = document.querySelector("article[data-changes]")); await pause(500)) {
  if (document.hidden) continue;
  const { changes, version } = article.dataset;
  const { signal } = (polling = new AbortController());
  try {
    let news = "";
    if ((await read(`${changes}?afterVersion=${version}`, signal)) !== version) {
      show(article, new DOMParser().parseFromString(await read(location.href, signal), "text/html"));
      news = `Updated: ${document.querySelector("#now .badge").textContent}`;
    }
    status.textContent = news;
  } catch {
    if (signal.aborted) continue;
    status.textContent = "No answer from the server, so this page may be out of date. Trying again…";
    await pause(3000);
    status.textContent = "";
  }
}
