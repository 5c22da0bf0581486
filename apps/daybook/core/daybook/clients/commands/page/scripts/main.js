// Shows the view that the address names, and turns what the reader does into a new address.
const SELECTS = ["kind", "trust", "author"];
const CHECKBOXES = ["stale", "history", "private"];
const NARROW_SCREEN = "(max-width: 50rem)"; // as in page.css
const PAGE_TITLE = document.title;

// This is measured only when the window changes, since measuring would cost each key a layout.
let viewWidth = byId("view").clientWidth;

function showControls() {
  // Setting the same value again would disturb an input method in the middle of a word.
  if (byId("query").value !== place.query) byId("query").value = place.query;
  for (const name of SELECTS) byId(name).value = place[name];
  for (const name of CHECKBOXES) byId(name).checked = Boolean(place[name]);
  for (const [id, view] of [["to-list", ""], ["to-map", "map"]]) {
    byId(id).href = addressWith({ note: "", view });
    byId(id).setAttribute("aria-current", !place.note && place.view === view);
  }
  byId("clear").href = addressWith(NO_FILTERS);
  byId("clear").hidden = !Object.keys(NO_FILTERS).some((name) => place[name]);
}

function resultsView(found) {
  const pointer = supersededPointer(found);
  if (found.listed.length === 0) return [pointer ?? noResults()];
  const results = place.view === "map" ? mapView(found.listed, viewWidth) : cardList(found.listed);
  return pointer ? [pointer, results] : [results];
}

function show() {
  const found = search();
  const named = place.note ? entriesNamed(place.note) : [];
  showControls();
  showTopics(found.inAnyTopic);
  const where = place.topic ? ` in ${place.topic}` : "";
  byId("count").textContent = `${counted(found.listed.length, "note")}${where}`;
  byId("summary").hidden = Boolean(place.note);
  byId("view").replaceChildren(...(place.note ? namedView(named, viewWidth) : resultsView(found)));
  const title = named.length === 1 ? `${titleOf(named[0])} · ${PAGE_TITLE}` : PAGE_TITLE;
  if (document.title !== title) document.title = title;
}

// The browser restores the scroll position alone, and that only fits a view as it was first drawn.
function rememberReadingPlace() {
  const all = (selector) => [...byId("view").querySelectorAll(selector)];
  const reading = {
    top: scrollY,
    open: all("details").map((each) => each.open),
    lengths: all(".more").map((button) => button.previousElementSibling.children.length),
    focus: all("a").indexOf(document.activeElement),
  };
  writeHistory("replaceState", { ...history.state, reading });
}

function returnToReadingPlace({ top, open, lengths, focus }) {
  const all = (selector) => [...byId("view").querySelectorAll(selector)];
  all(".more").forEach((button, at) => {
    const list = button.previousElementSibling;
    while (!button.hidden && list.children.length < lengths[at]) button.click();
  });
  all("details").forEach((each, at) => (each.open = open[at] ?? each.open));
  all("a")[focus]?.focus({ preventScroll: true });
  scrollTo(0, top);
}

// Shows a new place from its top. One search, however many keys it takes, is one step back.
function go(address, { isTyping = false } = {}) {
  const isSameStep = address === addressWith({}) || (isTyping && history.state?.isTyping);
  if (!isSameStep) rememberReadingPlace();
  place = parseAddress(address);
  writeHistory(isSameStep ? "replaceState" : "pushState", { isTyping });
  scrollTo(0, 0);
  show();
}

function focusView() {
  const target = byId("view").querySelector(place.note ? "h2" : "a") ?? byId("query");
  if (target.tagName === "H2") target.tabIndex = -1;
  target.focus({ preventScroll: true });
}

function revealMatch() {
  const match = byId("view").querySelector(".entry > .prose mark, .entry > .fields mark");
  if (!match || byId("view").querySelector(".entry > h2 mark")) return;
  if (match.getBoundingClientRect().bottom > innerHeight) match.scrollIntoView({ block: "center" });
}

function focusLinkTo(id) {
  const links = [...byId("view").querySelectorAll("a")];
  const anchor = links.find((each) => parseAddress(each.hash).note === id);
  if (id && anchor) anchor.focus({ preventScroll: true });
  else if (document.activeElement === document.body) focusView();
}

function followLink(event) {
  const anchor = event.target.closest("a[href]");
  if (!anchor || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  const address = anchor.getAttribute("href");
  // The browser's own way back also restores the scroll position and the length of the list.
  if (anchor.matches(".back") && history.state?.from === address) {
    history.back();
    return;
  }
  const from = addressWith({});
  go(address);
  writeHistory("replaceState", { from });
  const hasFiltersAbove = matchMedia(NARROW_SCREEN).matches;
  if (anchor.matches(".topic-row") && !hasFiltersAbove) focusChosenTopic();
  else if (!anchor.closest("#views")) focusView();
  // On a phone, the open filters would push the results out of sight.
  if (place.note || anchor.matches(".topic-row")) setFiltersOpen(false);
  if (place.note) revealMatch();
}

function followHistory() {
  const left = place.note;
  place = parseAddress(location.hash);
  show();
  focusLinkTo(left);
  if (history.state?.reading) returnToReadingPlace(history.state.reading);
  // An address that was typed has no state, and no scroll position that the browser would restore.
  if (history.state === null) {
    writeHistory("replaceState", {});
    scrollTo(0, 0);
    revealMatch();
  }
}

// The filters fold away only on a narrow screen.
function setFiltersOpen(isOpen) {
  byId("filters").classList.toggle("open", isOpen);
  byId("to-filters").setAttribute("aria-expanded", isOpen);
}

function toggleFilters() {
  setFiltersOpen(!byId("filters").classList.contains("open"));
  byId("kind").focus();
}

function handleKey(event) {
  if (event.isComposing || event.ctrlKey || event.metaKey) return;
  if (event.target === byId("query") && ["Enter", "ArrowDown"].includes(event.key)) {
    event.preventDefault();
    focusView();
  } else if (event.key === "/" && !event.target.matches("input[type=search]")) {
    event.preventDefault();
    byId("query").focus();
    byId("query").select();
  }
}

// The pictures are laid out for one width.
function handleResize() {
  if (byId("view").clientWidth === viewWidth) return;
  viewWidth = byId("view").clientWidth;
  if (byId("view").querySelector("svg")) show();
}

function start() {
  for (const kind of [...new Set(notes.map(kindOf))].sort()) {
    byId("kind").append(new Option(kindName(kind), kind));
  }
  for (const author of [...new Set(notes.map(authorOf))].sort()) {
    byId("author").append(new Option(author));
  }
  const filter = (name, value, options) => go(addressWith({ note: "", [name]: value }), options);
  for (const name of SELECTS) byId(name).onchange = () => filter(name, byId(name).value);
  for (const name of CHECKBOXES) {
    byId(name).onchange = () => filter(name, byId(name).checked ? "1" : "");
  }
  byId("query").oninput = () => {
    topicsShown = TOPICS_AT_FIRST;
    filter("query", byId("query").value, { isTyping: true });
  };
  byId("topic-query").oninput = () => showTopics(search().inAnyTopic);
  byId("to-filters").onclick = toggleFilters;
  document.onclick = followLink;
  document.onkeydown = handleKey;
  window.onpopstate = followHistory;
  window.onresize = handleResize;
  setFiltersOpen(false);
  byId("private").parentElement.hidden = !notes.some(isPrivate);
  byId("history").parentElement.hidden = notes.every((note) => note.state !== "superseded");
  writeHistory("replaceState", history.state ?? {});
  show();
  if (place.note) revealMatch();
  else byId("query").focus({ preventScroll: true });
}

start();
