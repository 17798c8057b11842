// From the API's answers to elements. Text only ever becomes a text node, never markup.
const VERDICTS = ["positive", "neutral", "mixed", "negative"];

let timeZone = "UTC";

export function setTimeZone(zone) {
  timeZone = zone;
}

function element(name, properties, ...children) {
  const [tag, ...classes] = name.split(".");
  const { style, ...rest } = properties;
  const made = Object.assign(document.createElement(tag), rest, { className: classes.join(" ") });
  Object.assign(made.style, style);
  made.append(...children);
  return made;
}

const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const percent = (share) => `${Math.round(100 * share)}%`;
const count = (number, noun) => `${number.toLocaleString()} ${noun}${number === 1 ? "" : "s"}`;

function when(time, { clock = true, year } = {}) {
  const hour = clock ? { hour: "2-digit", minute: "2-digit", hourCycle: "h23" } : {};
  const format = { timeZone, year, month: "short", day: "numeric", ...hour };
  return new Date(time).toLocaleString(undefined, format);
}

export const note = (...text) => element("p.note", {}, ...text);

export function noReviews(latest, product, showEnding) {
  if (!latest) return [note("No reviews yet. Send some with ", element("code", {}, "aspectstream send FILE"), ".")];
  const lastDay = new Date(Date.parse(latest) - 1).toLocaleDateString("sv", { timeZone });
  const jump = element("button.link", { onclick: () => showEnding(lastDay) }, "Go to the shop's latest");
  return [note(`No opinions${product ? ` of ${product}` : ""} in this period. `, jump)];
}

export function alerts(open, read) {
  return open.map((alert) => {
    const subject = `${alert.product_id ?? "Whole shop"}: ${alert.category}`;
    const query = { product: alert.product_id, category: alert.category, polarity: "negative" };
    // An alert is about now, whichever period is shown.
    const since = new Date(Date.parse(alert.opened_at) - 7 * 24 * 3600 * 1000).toISOString();
    return element(
      "button.alert",
      { onclick: () => read(subject, { ...query, since, until: "" }) },
      element("strong", {}, `${subject} complaints are rising`),
      element(
        "span",
        {},
        `${alert.negative} of ${count(alert.mentions, "mention")} are negative, against the `,
        `${alert.compared_with}'s usual ${percent(alert.baseline)}. Since ${when(alert.opened_at)}.`,
      ),
      element("span.link", {}, "Read them"),
    );
  });
}

export function categories(series, read) {
  const total = (counts) => sum(Object.values(counts).flat());
  return Object.entries(series.categories)
    .sort(([, one], [, other]) => total(other) - total(one))
    .map(([category, counts]) => {
      const negative = (sum(counts.negative) + sum(counts.mixed)) / total(counts);
      const clock = series.minutes < 1440;
      return element(
        "article.card",
        {},
        element(
          "button.summary",
          { onclick: () => read(category, { category }) },
          element("h3", {}, category),
          element(negative >= 0.3 ? "b.high" : "b", {}, `${percent(negative)} negative`),
          element("small", {}, count(total(counts), "review")),
        ),
        bars(series, category, read),
        element("div.axis", {}, ...[0, -2].map((at) => element("small", {}, when(series.edges.at(at), { clock })))),
      );
    });
}

function bars({ edges, minutes, categories }, category, read) {
  const counts = categories[category];
  const heights = counts.positive.map((_, at) => sum(VERDICTS.map((verdict) => counts[verdict][at])));
  const tallest = Math.max(...heights);
  const columns = heights.map((height, at) => {
    if (!height) return element("span.column", {});
    const label = `${category}, ${when(edges[at], { clock: minutes < 1440 })}`;
    const present = VERDICTS.filter((verdict) => counts[verdict][at]);
    return element(
      "button.column",
      {
        title: `${label}: ${present.map((verdict) => `${counts[verdict][at]} ${verdict}`).join(", ")}`,
        tabIndex: -1,
        onclick: () => read(label, { category, since: edges[at], until: edges[at + 1] }),
      },
      ...present.map((verdict) =>
        element(`i.${verdict}`, { style: { height: `${(100 * counts[verdict][at]) / tallest}%` } }),
      ),
    );
  });
  return element(heights.length > 50 ? "div.bars.dense" : "div.bars", {}, ...columns);
}

function row(name, category, figure, share, onclick) {
  return element(
    "button.row",
    { onclick },
    element("span", {}, element("strong", {}, name), " ", element("small", {}, category ?? "")),
    element("small", {}, figure),
    element("span.meter", {}, element("i.negative", { style: { width: percent(share) } })),
  );
}

export function worsening(products, read) {
  if (!products.length) return [note("No product stands out.")];
  return products.map(({ product_id: product, category, since, negative, mentions, baseline }) =>
    row(product, category, `${negative} of ${mentions}, usually ${percent(baseline)}`, negative / mentions, () =>
      read(`${product}: ${category}`, { product, category, since, polarity: "negative" }),
    ),
  );
}

export function terms(named, read) {
  if (!named.length) return [note("No complaints in this period.")];
  return named.map(({ term, category, reviews }) =>
    row(term, category, count(reviews, "review"), reviews / named[0].reviews, () =>
      read(`Complaints of “${term}”`, { term, category, polarity: "negative" }),
    ),
  );
}

export function sentences(found, showProduct) {
  if (!found.length) return [note("No sentences. Only those of the latest reviews are kept.")];
  return found.map(({ text, opinions, product_id: product, created_at: written, review_id: id }) => {
    const tags = new Map(opinions.map((one) => [`${one.category ?? ""} ${one.polarity}`, one.polarity]));
    return element(
      "blockquote",
      {},
      element("p", { dir: "auto" }, ...highlight(text, opinions)),
      element(
        "footer",
        {},
        ...[...tags].map(([tag, polarity]) => element(`span.tag.${polarity}`, {}, tag)),
        product ? element("button.link", { onclick: () => showProduct(product) }, product) : "",
        element("time", { title: `Review ${id}` }, when(written, { year: "numeric" })),
      ),
    );
  });
}

// Offsets count code points, and terms may overlap.
function highlight(text, opinions) {
  const letters = [...text];
  const spans = opinions.flatMap((one) => [one.aspect ?? [], one.opinion ?? []]);
  const cuts = [...new Set([0, letters.length, ...spans.flat()])].sort((a, b) => a - b);
  return cuts.slice(0, -1).map((start, at) => {
    const holds = (span) => span && span[0] <= start && start < span[1];
    const piece = letters.slice(start, cuts[at + 1]).join("");
    const judged = opinions.find((one) => holds(one.opinion));
    if (opinions.some((one) => holds(one.aspect))) return element("mark.aspect", {}, piece);
    return judged ? element(`mark.opinion.${judged.polarity}`, {}, piece) : piece;
  });
}
