// The address keeps the reader's place, as #NOTE?query=WORDS&kind=KIND. Each part is optional.
const NO_FILTERS = {
  query: "", kind: "", trust: "", author: "", stale: "", history: "", private: "", topic: "",
};
const START = { note: "", view: "", ...NO_FILTERS };

let place = parseAddress(location.hash);

function parseAddress(hash) {
  const [note, ...rest] = hash.slice(1).split("?");
  const parameters = new URLSearchParams(rest.join("?"));
  const parsed = {};
  for (const name of Object.keys(START)) parsed[name] = parameters.get(name) ?? "";
  try {
    parsed.note = decodeURIComponent(note);
  } catch {
    parsed.note = note; // A key that was typed by hand may hold a bare percent sign.
  }
  return parsed;
}

// Returns the address of the present place, with some of its parts changed.
function addressWith(changes) {
  const { note, ...rest } = { ...place, ...changes };
  const parameters = new URLSearchParams(Object.entries(rest).filter(([, value]) => value));
  const search = parameters.toString();
  return `#${encodeURIComponent(note)}${search ? "?" : ""}${search}`;
}

// Calls history.pushState or history.replaceState.
function writeHistory(method, state) {
  try {
    history[method](state, "", addressWith({}));
  } catch (error) {
    // Safari refuses when a key is held down for long. The next change catches up.
    if (error.name !== "SecurityError") throw error;
  }
}
