// The tab's views. Each gets { data, give, api }, where `data` is the Overview of hsi/surface/dashboard/overview.py.
import { Feedback, Items } from "./item.js";
import { Action, Alert, Box, components, count, Empty, h, number, Paged, place, Quiet, Quote, Row, sentence, Tag, useState, when } from "./ui.js";

const { Input, Select, SelectOption } = components;

const having = (data, ...statuses) => data.cards.filter((card) => statuses.includes(card.status));
const waiting = (data) => having(data, "waiting", "question");
const changes = (data) => having(data, "learned", "undone");
const unlearned = (data) => having(data, "hint", "skipped", "blocked", "queued", "rejected");
const needs = (data) => data.report.needs_user.filter((need) => need.kind !== "inbox");

// To add a view, add a line. One with `optional` is left out while its count is 0.
export const VIEWS = [
  { label: "Inbox", View: Inbox, size: (data) => waiting(data).length + needs(data).length },
  { label: "Changes", View: Changes, size: (data) => changes(data).length },
  { label: "Not learned", View: NotLearned, size: (data) => unlearned(data).length },
  { label: "Health", View: Health, size: (data) => data.problems.flatMap((problem) => problem.findings).length },
  { label: "Hermes's review", View: Review, size: (data) => data.report.review.length, optional: true },
  { label: "Calibration", View: Calibration, size: (data) => data.report.challengers.length, optional: true },
];

function Inbox({ data, give }) {
  const [cards, others] = [waiting(data), needs(data)];
  const first = data.cards.length ? "" : " Run a preview to see what your chats would teach.";
  if (!cards.length && !others.length) return h(Empty, null, `Nothing waits for you.${first}`);
  const show = (need, key) => {
    const card = data.cards.find(({ id }) => id === need.id);
    return h(
      Box,
      { key },
      h("h3", null, need.what),
      need.because.map((because, key) => h(Quote, { key }, because)),
      need.remedy && h(Quiet, null, sentence(need.remedy)),
      card && h(Feedback, { key: card.id, card, give }),
    );
  };
  return h(
    "div",
    { className: "hsi-stack" },
    cards.length > 0 && h(Items, { cards, give }),
    others.length > 0 && h("h2", null, "Needs you"),
    others.length > 0 && h(Paged, { items: others, show }),
  );
}

const isSkill = (card) => card.target.startsWith("skill:");
const FILTERS = {
  skill: (card) => (isSkill(card) ? place(card.target) : ""),
  store: (card) => (isSkill(card) ? "Skills" : place(card.target)),
  verdict: (card) => (card.status === "undone" ? "undone" : card.verdict),
};
const folded = (text) => text.normalize("NFKC").toLowerCase();

function Changes({ data, give }) {
  const [search, setSearch] = useState("");
  const [chosen, setChosen] = useState({});
  const all = changes(data);
  if (!all.length) return h(Empty, null, "Nothing has been changed yet.");
  const words = folded(search).split(/\s+/);
  const cards = all.filter((card) => {
    const text = folded([card.id, card.title, card.lesson, card.words, card.diff].join("\n"));
    const fits = ([name, value]) => !value || FILTERS[name](card) === value;
    return words.every((word) => text.includes(word)) && Object.entries(chosen).every(fits);
  });
  const filter = ([name, valueOf]) => {
    const values = [...new Set([...all.map(valueOf), chosen[name]])].filter(Boolean).sort();
    return h(
      "div",
      { key: name, role: "group", "aria-label": sentence(name) },
      h(
        Select,
        { value: chosen[name] ?? "", onValueChange: (value) => setChosen({ ...chosen, [name]: value }) },
        ["", ...values].map((value) => h(SelectOption, { key: value, value }, value || `Any ${name}`)),
      ),
    );
  };
  return h(
    "div",
    { className: "hsi-stack" },
    h(
      "div",
      { className: "hsi-filters" },
      h(Search, { label: "Search changes", value: search, set: setSearch }),
      Object.entries(FILTERS).map(filter),
    ),
    h(Quiet, null, `${cards.length < all.length ? `${number(cards.length)} of ` : ""}${count(all.length, "change")}, newest first`),
    h(Items, { cards, give }),
  );
}

function Search({ label, value, set }) {
  return h(Input, { type: "search", placeholder: label, "aria-label": label, value, onChange: (e) => set(e.target.value) });
}

function NotLearned({ data, give, api }) {
  const [words, setWords] = useState("");
  const [answer, setAnswer] = useState(null); // { words } while it is asked, then with cards or an error

  async function ask() {
    const question = { words };
    setAnswer(question);
    const found = await api.why(words).catch((error) => ({ error: error.message }));
    setAnswer((last) => (last === question ? { words, ...found } : last));
  }
  async function giveAndAsk(...given) {
    const result = await give(...given);
    if (result.done) ask();
    return result;
  }
  function body() {
    if (!answer) {
      const cards = unlearned(data);
      return cards.length ? h(Items, { cards, give }) : h(Empty, null, "No hints or skipped lessons.");
    }
    if (answer.error) return h(Alert, null, sentence(answer.error));
    if (!answer.cards) return h(Empty, null, "Looking…");
    if (!answer.cards.length) return h(Empty, null, "No lesson, and none of your recent messages, has all those words.");
    return h(Items, { cards: answer.cards, give: giveAndAsk });
  }
  return h(
    "div",
    { className: "hsi-stack" },
    h(
      "form",
      { className: "hsi-ask", onSubmit: (event) => (event.preventDefault(), ask()) },
      h(Search, { label: "What became of something you said?", value: words, set: (text) => (setWords(text), setAnswer(null)) }),
      h(Action, { type: "submit", disabled: !words.trim() }, "Ask"),
    ),
    h(Quiet, null, "A hint is written once another chat bears it out. Keep has the next run write it anyway."),
    body(),
  );
}

function Health({ data }) {
  const finding = ({ id, what, where, remedy }, key) =>
    h(
      "div",
      { key },
      h("p", null, what),
      remedy && h(Quiet, null, sentence(remedy)),
      h(Quiet, null, h("code", null, `${where} · ${id}`)),
    );
  const show = ({ title, tags, findings }, key) =>
    h(
      Box,
      { key },
      h(Row, null, h("h3", null, title), tags.map((name) => h(Tag, { key: name, name }))),
      h(Paged, { items: findings, show: finding }),
    );
  if (!data.problems.length) return h(Empty, null, `${data.health}.`);
  return h(
    "div",
    { className: "hsi-stack" },
    h(Quiet, null, `${data.health}. To silence one, add its id to the setting `, h("code", null, "silenced"), "."),
    h(Paged, { items: data.problems, show }),
  );
}

function Calibration({ data }) {
  const show = ({ id, since, returning, progress, summary, changes }) => {
    const share = Math.round(100 * progress);
    const meter = { role: "meter", "aria-label": "Way to taking over", "aria-valuenow": share, "aria-valuemax": 100 };
    return h(
      Box,
      { key: id },
      h(
        Row,
        null,
        h("h3", null, `${returning ? "The overlays from before the last promotion" : "New overlays"} are on trial`),
        h("span", { className: "hsi-meta" }, `since ${when(since)}`),
      ),
      changes.map((change, key) => h(Quote, { key }, change)),
      h("div", { className: "hsi-meter", ...meter }, h("i", { style: { width: `${share}%` } })),
      h(Quiet, null, `${share}% of the way to taking over. ${sentence(summary)}.`),
    );
  };
  return h(
    "div",
    { className: "hsi-stack" },
    h(Quiet, null, "Overlays guide the model. Those on trial are tested on each chat that you give feedback on."),
    data.report.challengers.map(show),
  );
}

function Review({ data }) {
  const show = (write, key) =>
    h(
      Box,
      { key },
      h(
        Row,
        null,
        h("h3", null, `${write.created ? "Created" : "Added to"} ${place(write.target)}`),
        isSkill(write) && !write.loaded && h(Tag, { name: "never loaded" }),
        h("span", { className: "hsi-meta" }, `${when(write.at)} · ${count(write.chars, "character")}`),
      ),
      h(Quote, null, write.text),
      write.repeats && h(Quiet, null, "It repeats something else, as a model reads it."),
      write.tidy && h(Quiet, null, "Taking it out waits in the inbox, as ", h("code", null, write.tidy.slice(0, 8)), "."),
    );
  return h(
    "div",
    { className: "hsi-stack" },
    h(Quiet, null, "What Hermes's own background review wrote, newest first."),
    h(Paged, { items: data.report.review, show }),
  );
}
