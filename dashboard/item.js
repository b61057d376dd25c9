// One change, lesson or message, with the buttons for the feedback that it takes.
import { Action, Alert, Box, components, Diff, h, Paged, place, Quiet, Quote, Row, sentence, Tag, useState, when } from "./ui.js";

const REASONS = { reject: "Why not? (optional)", undo: "Why undo it? (optional)" };

export function Items({ cards, give }) {
  return h(Paged, { items: cards, show: (card) => h(Item, { key: card.id, card, give }) });
}

function Question({ card, give }) {
  const leftOut = card.actions.includes("keep");
  return h(
    Box,
    { role: "article", "data-id": card.id },
    h(
      Row,
      null,
      h("h3", null, leftOut ? "Was it right to leave this out?" : "Did you have to say this twice?"),
      h("span", { className: "hsi-meta" }, `${when(card.at)} · `, h("code", null, card.id.slice(0, 8))),
    ),
    h(Quote, null, `${leftOut ? "You said" : "Missed at first"}: ${card.words}`),
    h(Quote, null, `${leftOut ? "Left out" : "Learned only later"}: ${card.lesson}`),
    h(Quiet, null, sentence(card.reason)),
    h(Feedback, { card, give }),
  );
}

function Item({ card, give }) {
  if (card.status === "question") return h(Question, { card, give });
  const waiting = card.status === "waiting";
  const undone = card.status === "undone";
  const title = card.title || (waiting ? `Change to ${place(card.target)}` : card.lesson);
  const state = undone ? "undone" : card.verdict || (waiting ? "" : card.status);
  const note = undone ? card.reason : card.outcome || card.reason;
  return h(
    Box,
    { role: "article", "data-id": card.id },
    h(
      Row,
      null,
      title && h("h3", { dir: "auto" }, title),
      state && h(Tag, { name: state }),
      card.preview && h(Tag, { name: "preview" }),
      h("span", { className: "hsi-meta" }, `${when(card.at)} · `, h("code", null, card.id.slice(0, 8))),
    ),
    card.words && h(Quote, null, card.words),
    card.diff && h(Diff, { diff: card.diff, whole: waiting }),
    note && h(Quiet, null, sentence(note)),
    card.suggestion && !undone && h(Quiet, null, sentence(card.suggestion)),
    card.actions.length > 0 && h(Feedback, { key: card.status, card, give }),
  );
}

// Hermes reloads the page when the dashboard was restarted, which must not cost the user what they typed.
function useDraft(id) {
  const key = `hermes-self-improvement.draft.${id}`;
  const [draft, setDraft] = useState(() => JSON.parse(sessionStorage.getItem(key)));
  function keep(next) {
    setDraft(next);
    if (next) sessionStorage.setItem(key, JSON.stringify(next));
    else sessionStorage.removeItem(key);
  }
  return [draft, keep];
}

export function Feedback({ card, give }) {
  const [draft, setDraft] = useDraft(card.id); // the action being filled in, with its text or reason
  const [busy, setBusy] = useState(false);
  const [refusal, setRefusal] = useState(null);

  async function send(word) {
    setBusy(true);
    setRefusal(null);
    const result = await give({ id: card.id, ...word }, () => setDraft(null));
    setRefusal(result.done ? null : result);
    setBusy(false);
  }

  const takes = (action) => card.actions.includes(action);
  const button = (label, onClick, primary) => h(Action, { onClick, primary, disabled: busy }, label);
  const working = busy && h(Quiet, { role: "status" }, "Working…");
  const buttons = h(
    Row,
    null,
    takes("accept") && button("Accept", () => send({ action: "accept" }), true),
    takes("accept") && card.text && button("Edit", () => setDraft({ action: "accept", text: card.text })),
    // On a waiting change, `keep` is the way out when it no longer fits.
    takes("keep") && (!takes("accept") || refusal) && button("Keep", () => send({ action: "keep" })),
    ["reject", "undo"].filter(takes).map((action) =>
      h(Action, { key: action, disabled: busy, onClick: () => setDraft({ action, reason: "" }) }, sentence(action)),
    ),
    working,
  );
  const form = () =>
    h(
      "form",
      { className: "hsi-stack", onSubmit: (event) => (event.preventDefault(), send(draft)) },
      h(Field, { draft, setDraft }),
      h(
        Row,
        null,
        h(Action, { type: "submit", primary: true, disabled: busy }, sentence(draft.action)),
        button("Cancel", () => setDraft(null)),
        working,
      ),
    );
  return h("div", { className: "hsi-stack" }, refusal && h(Refusal, refusal), draft ? form() : buttons);
}

function Field({ draft, setDraft }) {
  const name = draft.action === "accept" ? "text" : "reason";
  const onChange = ({ target }) => setDraft({ ...draft, [name]: target.value });
  const shared = { value: draft[name], onChange, autoFocus: true, dir: "auto" };
  if (name === "text") {
    const rows = Math.min(20, Math.max(3, draft.text.split("\n").length + 1));
    return h("textarea", { ...shared, rows, "aria-label": "New text", spellCheck: false });
  }
  const label = REASONS[draft.action];
  return h(components.Input, { ...shared, maxLength: 500, placeholder: label, "aria-label": label });
}

function Refusal({ message, old_text }) {
  return h(Alert, null, message, old_text && h("p", null, "The old text was:"), old_text && h("pre", null, old_text));
}
