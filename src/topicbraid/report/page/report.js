// Python has computed and written every number. This script only chooses what is shown.
"use strict";

const one = (selector, within = document) => within.querySelector(selector);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const explorer = one("#explorer");
const box = one("#search");
const sankey = () => one(".sankey:not([hidden])");
const nodeOf = (topic) => all(".node", sankey()).find((node) => node.dataset.topic === topic);

function unpack(element) {
  const bytes = Uint8Array.from(atob(element.dataset.packed), (character) => character.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip")));
}

// The view, and its address

const opening = { topic: "", ...explorer.dataset, search: "", section: "" };
let view = opening;

function show(change) {
  view = { ...view, ...change };
  if (view.topic) view.model = nodeOf(view.topic).dataset.model;
  Object.assign(explorer.dataset, { method: view.method, colour: view.colour });
  for (const select of all("select", explorer)) select.value = view[select.name];
  for (const part of all("[data-only]")) part.hidden = view[part.dataset.only] !== part.dataset.is;
  for (const part of all("[data-model]", explorer)) part.classList.toggle("current", part.dataset.model === view.model);
  for (const button of all(".model")) button.setAttribute("aria-pressed", button.dataset.model === view.model);
  for (const node of all(".node")) {
    node.tabIndex = node.dataset.model === view.model ? 0 : -1;
    node.setAttribute("aria-pressed", node.dataset.topic === view.topic);
  }
  one(".stage").scrollLeft = one(".model.current", sankey()).offsetLeft - one(".stage").clientWidth / 2;
  if (box.value !== view.search) box.value = view.search;
  showThreshold();
  showHits();
}

function address(of) {
  const needed = ([key, value]) => value !== opening[key] && !(key === "model" && of.topic);
  return "#" + new URLSearchParams(Object.entries(of).filter(needed));
}

// Each change is one entry in the history. The letters of one search are one change.
function go(change) {
  const typing = Boolean(change.search);
  show({ section: "", ...change });
  if (address(view) !== (location.hash || "#"))
    history[typing && history.state?.typing ? "replaceState" : "pushState"]({ typing }, "", address(view));
}

function isKnown([key, value]) {
  if (key === "topic") return nodeOf(value);
  if (key === "threshold") return /^(0|0\.\d\d?|1)$/.test(value);
  if (key === "section") return all("main > section").some((section) => section.id === value);
  return key === "search" || all("option", explorer).some((o) => o.parentNode.name === key && o.value === value);
}

function followAddress() {
  const asked = new URLSearchParams(location.hash.replace(/^#([^=]+)$/, "#section=$1").slice(1));
  show({ ...opening, ...Object.fromEntries([...asked].filter(isKnown)) });
  reveal();
}

const ROOM = 540; // pixels for the top of a card

function reveal() {
  if (view.section) return document.getElementById(view.section).scrollIntoView();
  const { top } = one(".panel").getBoundingClientRect();
  if ((view.topic || view.search) && (top < 0 || top > innerHeight - ROOM)) one(".panel").scrollIntoView();
}

async function copyLink(link) {
  const url = new URL(address({ ...view, search: "", section: "" }), location);
  const copied = await navigator.clipboard?.writeText(url).then(() => true, () => false);
  link.textContent = copied ? "Link copied" : "The link is in the address bar";
  setTimeout(() => (link.textContent = "Copy link"), 2000);
}

document.addEventListener("click", (event) => {
  const control = event.target.closest("a[href^='#'], button[data-topic], button[data-model]");
  if (!control || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  if (control.matches(".permalink")) return copyLink(control);
  const { topic = "", model = view.model } = control.dataset;
  go(control.hash ? { section: control.hash.slice(1) } : { topic, model });
  if (view.topic || view.section) reveal();
  if ("topic" in control.dataset) one(".panel .current:not([hidden]) h3")?.focus({ preventScroll: true });
});

explorer.addEventListener("change", ({ target }) => {
  if (target.name) go({ [target.name]: target.value, ...(target.name === "model" && { topic: "" }) });
});

// The Sankey

function light(node) {
  sankey().classList.toggle("lighting", Boolean(node));
  for (const part of all(".lit")) part.classList.remove("lit");
  if (node) for (const part of all(`[data-path="${node.dataset.path}"]`, sankey())) part.classList.add("lit");
}

for (const type of ["pointerover", "focusin"])
  document.addEventListener(type, ({ target }) => light(nodeOf(target.closest("button[data-topic]")?.dataset.topic)));

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (key === "Escape" && view.topic) {
    event.preventDefault(); // in the search box it would also clear the text
    const node = nodeOf(view.topic);
    go({ topic: "" });
    (view.search ? box : node).focus();
  }
  if (!key.startsWith("Arrow") || event.altKey || event.metaKey || !target.matches(".node")) return;
  event.preventDefault();
  const { dataset, previousElementSibling: above, nextElementSibling: below } = target;
  const to = { ArrowUp: above, ArrowDown: below, ArrowLeft: nodeOf(dataset.parent), ArrowRight: nodeOf(dataset.child) };
  to[key]?.focus();
});

// Prevalence: one threshold for all cards, so that they can be compared

function showThreshold() {
  // Each list has a value for each hundredth, and last the one for the run's own threshold.
  const step = view.threshold === opening.threshold ? -1 : Math.round(100 * view.threshold);
  for (const part of all(".card.current .prevalence")) {
    part.style.setProperty("--at", view.threshold);
    one("input", part).value = view.threshold;
    for (const field of all(".threshold", part)) field.textContent = view.threshold;
    for (const field of all("[data-steps]", part)) field.textContent = field.dataset.steps.split(" ").at(step);
    for (const bar of all(".groups li", part))
      bar.style.setProperty("--n", one("b", bar).textContent.replaceAll(",", ""));
  }
}

explorer.addEventListener("input", ({ target }) => {
  if (target === box) go({ search: box.value, topic: "" });
  if (target.name !== "threshold") return;
  view = { ...view, threshold: target.value }; // the address follows when the slider is let go
  showThreshold();
});

// Search

const PAGE = 8;
const more = one("#more");
let index, searched, nShown;

// Case, punctuation, a rank's prefix and an Ensembl ID's version do not matter.
const plain = (text) =>
  text.toLowerCase().replace(/\b[a-z]__|(\bens[a-z]*\d+)\.\d+/g, "$1").replace(/[^\p{L}\p{N}]+/gu, " ").trim();

async function loadIndex() {
  const { topics, entries, models } = await unpack(box).json();
  const entry = (label, detail, names, lineage, place) => {
    const own = [...names, detail, `${label} ${detail}`].map(plain);
    return { label, detail, place, own, text: [...names, ...lineage].map(plain).join("\n") };
  };
  const place = (at) => (name) => {
    const model = models.find(({ model }) => model === name);
    return model?.weights[at] ? { topic: model.topics[model.heaviest[at]], weight: model.weights[at] } : {};
  };
  return [
    ...topics.map(([topic, name]) => entry(name || topic, name ? topic : "", [topic, name], [], () => ({ topic }))),
    ...entries.map((row, at) => entry(...row, place(at))),
  ];
}

// Whole names come first, then the starts of words ("L. crisp"), then any part. Among equals, the heaviest.
function matches(entries, query) {
  const starts = new RegExp(`(?:^| )${query.replaceAll(" ", "\\S* ")}`, "m");
  const closeness = ({ own, text }) => [own.includes(query), starts.test(text), text.includes(query)].indexOf(true);
  const size = ({ weight = "0" }) => Number(weight.replace(/[<>%]/g, ""));
  return entries
    .map((entry) => ({ entry, rank: closeness(entry) }))
    .filter(({ rank }) => rank >= 0)
    .map(({ entry, rank }) => ({ ...entry, rank, ...entry.place(view.model) }))
    .sort((a, b) => a.rank - b.rank || size(b) - size(a));
}

async function showHits() {
  const entries = view.search && (await (index ??= loadIndex()));
  const query = plain(view.search); // read after the wait, as the typing may have gone on
  if (query !== searched) [searched, nShown] = [query, PAGE];
  const hits = query && entries ? matches(entries, query) : [];
  one("#hits").replaceChildren(...hits.slice(0, nShown).map(hitRow));
  more.hidden = hits.length <= nShown;
  const found = `${hits.length.toLocaleString("en")} found. ${box.dataset.how}`;
  one("#found").textContent = view.search && (hits.length ? found : box.dataset.nothing);
  const marked = new Set(all(".model").map((button) => hits[0]?.place(button.dataset.model).topic));
  for (const node of all(".node")) node.classList.toggle("marked", marked.has(node.dataset.topic));
}

function hitRow({ label, detail, topic, weight }) {
  const row = one("#hit").content.cloneNode(true);
  one(".label", row).textContent = label;
  one("small", row).textContent = detail;
  one(".where", row).textContent = weight ? `${weight} of ${topic}` : topic ? "topic" : "not in this model";
  Object.assign(one("button", row), { disabled: !topic }).dataset.topic = topic;
  return row;
}

box.addEventListener("keydown", async ({ key }) => {
  if (key !== "Enter") return;
  await showHits();
  one("#hits button")?.click();
});

more.addEventListener("click", () => {
  nShown += 3 * PAGE;
  showHits();
});

// Figures and downloads

for (const button of all(".enlarge")) {
  const toggle = () => button.setAttribute("aria-pressed", button.closest("figure").classList.toggle("enlarged"));
  for (const part of [button, one(".drawing", button.closest("figure"))]) part.addEventListener("click", toggle);
}

for (const button of all("[data-download]"))
  button.addEventListener("click", async () => {
    const figure = button.closest("figure");
    const blob = figure
      ? new Blob([new XMLSerializer().serializeToString(one("svg", figure))], { type: "image/svg+xml" })
      : await unpack(button).blob();
    const link = Object.assign(document.createElement("a"), { download: button.dataset.download });
    link.href = URL.createObjectURL(blob);
    link.click();
  });

addEventListener("beforeprint", () => all("details").forEach((details) => (details.open = true)));
addEventListener("popstate", followAddress);
followAddress();

// Where there are very many topics, the cards of the models not examined are compressed.
for (const cards of all(".cards[data-packed]"))
  unpack(cards).text().then((html) => {
    cards.innerHTML = html;
    show({});
    reveal();
  });
