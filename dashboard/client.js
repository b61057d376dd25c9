// The routes of api.py, for one profile.
const { fetchJSON } = window.__HERMES_PLUGIN_SDK__;

export function client(profile) {
  async function call(route, body) {
    const url = `/api/plugins/hermes-self-improvement/${route}?${new URLSearchParams({ profile })}`;
    const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
    try {
      return await fetchJSON(url, body && post);
    } catch (error) {
      throw new Error(explained(error));
    }
  }
  return {
    overview: () => call("overview"),
    feedback: (word) => call("feedback", word),
    why: (words) => call("why", { words }),
    preview: () => call("preview"),
    startPreview: () => call("preview", {}),
  };
}

// fetchJSON throws "STATUS: BODY", and fetch a TypeError.
function explained(error) {
  if (error instanceof TypeError) return "the dashboard does not answer";
  try {
    const body = JSON.parse(error.message.replace(/^\d+: /, ""));
    return body.error ?? `${body.detail}; restart the dashboard if the plugin was just installed`;
  } catch {
    return error.message;
  }
}
