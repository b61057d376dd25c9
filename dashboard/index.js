// Hermes loads this as a classic script and wants the tab registered at once. The rest are modules, fetched on first use.
(() => {
  const { React, fetchJSON } = window.__HERMES_PLUGIN_SDK__;
  const app = new URL("app.js", document.currentScript.src).href;
  const App = React.lazy(() =>
    import(app).catch(() => ({ default: () => "The tab could not be loaded. Reload the page." })),
  );

  // The SDK does not tell a plugin the selected profile, and the URL may lack it. But the SDK adds it to requests for
  // Hermes's own routes, one of which names the profile's folder. Hermes mounts the page anew for each profile.
  function Tab() {
    const [page, setPage] = React.useState(null);
    React.useEffect(() => {
      fetchJSON("/api/config/raw").then(
        ({ path }) => {
          const profile = /[\\/]profiles[\\/]([^\\/]+)[\\/][^\\/]+$/.exec(path)?.[1] ?? "default";
          setPage(React.createElement(React.Suspense, null, React.createElement(App, { profile })));
        },
        () => setPage("Hermes did not say which profile is selected. Reload the page."),
      );
    }, []);
    return page;
  }

  window.__HERMES_PLUGINS__.register("hermes-self-improvement", Tab);
})();
