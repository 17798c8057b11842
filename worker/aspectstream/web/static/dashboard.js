// Keeps the page in step with the API. The filters live in the URL, so a view can be shared.
import * as views from "./views.js";

const REFRESH_MILLISECONDS = 3000;
const MOST_WINDOWS = 1500;
const DAY = 24 * 3600 * 1000;

const $ = (id) => document.getElementById(id);
const form = $("filters");
const shown = new Map();
let scope = {};
let turn = 0;
let timer;

async function get(path, query = {}) {
  const search = new URLSearchParams(Object.entries(query).filter(([, value]) => value));
  const address = new URL(`api/${path}?${search}`, location.origin + location.pathname);
  const response = await fetch(address, { signal: AbortSignal.timeout(15000) }).catch(() => {
    throw new Error("The worker does not answer.");
  });
  const body = await response.json().catch(() => ({}));
  if (response.ok) return body;
  throw new Error(typeof body.detail === "string" ? body.detail : `Error ${response.status}.`);
}

// Only what has changed is drawn again, so that focus and selections survive a refresh.
function draw(id, data, view) {
  const key = JSON.stringify(data);
  if (shown.get(id) !== key) $(id).replaceChildren(...view(data));
  shown.set(id, key);
}

function chooseScope(overview) {
  const periods = [...form.elements.days.options];
  const longest = (MOST_WINDOWS * Math.max(...overview.window_minutes)) / 1440;
  for (const period of periods) period.disabled = period.value >= longest;
  if (form.elements.days.value >= longest) periods.findLast((one) => !one.disabled).selected = true;

  const { product, days, ending } = Object.fromEntries(new FormData(form));
  const end = ending ? Date.parse(ending) + DAY : Date.parse(overview.now) + 1000;
  // A time with no zone is read by the ledger's clock.
  const time = (moment) => new Date(moment).toISOString().slice(0, ending ? 19 : undefined);
  return { product: product.trim(), since: time(end - days * DAY), until: time(end) };
}

async function refresh() {
  clearTimeout(timer);
  const ours = ++turn;
  let trouble = "";
  try {
    const overview = await get("overview");
    const wanted = chooseScope(overview);
    const [series, worsening, terms, alerts] = await Promise.all(
      ["series", "worsening", "terms", "alerts"].map((path) => get(path, wanted)),
    );
    if (ours !== turn) return;
    scope = wanted;
    views.setTimeZone(overview.time_zone);
    draw("alerts", alerts, (data) => views.alerts(data, read));
    draw("worsening", worsening, (data) => views.worsening(data, read));
    draw("terms", terms, (data) => views.terms(data, read));
    draw("categories", [series, overview.latest, scope.product], () =>
      Object.keys(series.categories).length
        ? views.categories(series, read)
        : views.noReviews(overview.latest, scope.product, (ending) => filter({ ending })),
    );
  } catch (error) {
    if (ours !== turn) return;
    trouble = `${error.message} Trying again.`;
  }
  $("error").textContent = trouble;
  $("error").hidden = !trouble;
  $("pulse").textContent = trouble ? "Not current" : "Live";
  document.body.classList.toggle("stale", Boolean(trouble));
  timer = setTimeout(() => document.hidden || refresh(), REFRESH_MILLISECONDS);
}

async function read(title, query) {
  $("reader-title").textContent = title;
  $("sentences").replaceChildren(views.note("Loading…"));
  $("reader").showModal();
  try {
    const sentences = await get("sentences", { ...scope, limit: 100, ...query });
    $("sentences").replaceChildren(...views.sentences(sentences, (product) => filter({ product })));
  } catch (error) {
    $("sentences").replaceChildren(views.note(error.message));
  }
}

function filter(changes = {}) {
  for (const [name, value] of Object.entries(changes)) {
    if (form.elements[name]) form.elements[name].value = value;
  }
  form.elements.days.value ||= "30";
  const chosen = [...new FormData(form)].filter(([, value]) => value);
  history.replaceState(null, "", `${location.href.split("?")[0]}?${new URLSearchParams(chosen)}`);
  $("reader").close();
  refresh();
}

form.addEventListener("change", () => filter());
form.addEventListener("search", () => filter());
form.addEventListener("submit", (event) => event.preventDefault());
document.addEventListener("visibilitychange", () => document.hidden || refresh());
filter(Object.fromEntries(new URLSearchParams(location.search)));
