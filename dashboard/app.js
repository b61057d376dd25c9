// The page: it loads the overview, passes feedback on, and lays out FIGURES and VIEWS.
import { client } from "./client.js";
import { FIGURES } from "./figures.js";
import { PreviewButton, PreviewStatus, usePreview } from "./preview.js";
import { Action, Alert, components, Empty, h, number, Row, sentence, useEffect, useMemo, useRef, useState } from "./ui.js";
import { VIEWS } from "./views.js";

const { TabsList, TabsTrigger } = components;

function useOverview(api) {
  const [state, setState] = useState({ data: null, error: "", loading: true });
  const asked = useRef(0);
  async function refresh() {
    const turn = ++asked.current;
    setState((last) => ({ ...last, loading: true }));
    const news = await api.overview().then(
      (data) => ({ data, error: "" }),
      (error) => ({ error: error.message }),
    );
    if (turn === asked.current) setState((last) => ({ ...last, ...news, loading: false })); // a slow answer is old news
  }
  useEffect(() => void refresh(), [api]);
  return { ...state, refresh };
}

export default function App({ profile }) {
  const api = useMemo(() => client(profile), [profile]);
  const { data, error, loading, refresh } = useOverview(api);
  const preview = usePreview(api, refresh);
  const [told, setTold] = useState(null);

  // Never throws. A refusal is the caller's to show, and leaves the page as it is, with what the user typed.
  async function give(word, onDone) {
    const result = await api.feedback(word).catch((error) => ({ done: false, message: sentence(error.message) }));
    if (result.done) {
      onDone?.();
      setTold(result);
      await refresh();
    }
    return result;
  }

  return h(
    "div",
    { className: "hsi hsi-stack", "aria-busy": loading },
    h(
      Row,
      null,
      h("p", { className: "hsi-profile" }, data && "Profile ", data && h("strong", null, data.profile)),
      h(Action, { onClick: refresh, disabled: loading }, "Refresh"),
      data && h(PreviewButton, preview),
    ),
    data && h(PreviewStatus, { ...preview, lastRunAt: data.last_run_at }),
    error && h(Alert, null, sentence(error)),
    !data && !error && h(Empty, null, "Loading…"),
    data?.report.notices.map((notice) => h(Alert, { key: notice }, sentence(notice))),
    data && h("div", { className: "hsi-figures" }, FIGURES.map((Figure, key) => h(Figure, { key, data }))),
    data && h(Views, { data, give, api }),
    told && h(Told, { key: told.message, told, setTold, give }),
  );
}

// All stay mounted, so that a search or a filter outlasts a look at another view.
function Views(props) {
  const [chosen, choose] = useState(VIEWS[0].label);
  const views = VIEWS.filter(({ optional, size, label }) => !optional || size(props.data) || label === chosen);
  const tab = ({ label, size }) => {
    const [active, many] = [label === chosen, size(props.data)];
    const role = { role: "tab", "aria-selected": active };
    return h(TabsTrigger, { key: label, active, onClick: () => choose(label), ...role }, label, many ? ` (${number(many)})` : "");
  };
  const panel = ({ label, View }) =>
    h("div", { key: label, role: "tabpanel", "aria-label": label, hidden: label !== chosen }, h(View, props));
  return h("div", { className: "hsi-stack" }, h(TabsList, { role: "tablist", className: "hsi-tabs" }, views.map(tab)), views.map(panel));
}

function Told({ told, setTold, give }) {
  const [busy, setBusy] = useState(false);
  async function takeBack() {
    setBusy(true);
    const result = await give({ action: "undo", id: told.change });
    if (!result.done) setTold(result);
  }
  return h(
    "div",
    { className: "hsi-told", role: "status" },
    h("p", null, told.message.replace(/ To take that back: undo \w+$/, "")), // the button stands for those words
    told.change && h(Action, { onClick: takeBack, disabled: busy }, "Take back"),
    h(Action, { onClick: () => setTold(null) }, "Close"),
  );
}
