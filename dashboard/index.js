// Hermes loads this as a classic script and wants the tab registered at once. The rest are modules, fetched on first use.
(() => {
  const { React } = window.__HERMES_PLUGIN_SDK__;
  const app = new URL("app.js", document.currentScript.src).href;
  const App = React.lazy(() =>
    import(app).catch(() => ({ default: () => "The tab could not be loaded. Reload the page." })),
  );

  // The SDK neither tells a plugin the selected profile nor adds it to a plugin's requests. Hermes mounts the page anew
  // for each profile and then writes it to the URL, in an effect that runs after ours. Later the URL may lose it again.
  function Tab() {
    const [profile, setProfile] = React.useState(null);
    React.useEffect(() => {
      const timer = setTimeout(() => setProfile(new URLSearchParams(location.search).get("profile") ?? ""));
      return () => clearTimeout(timer);
    }, []);
    return profile === null ? null : React.createElement(React.Suspense, null, React.createElement(App, { profile }));
  }

  window.__HERMES_PLUGINS__.register("hermes-self-improvement", Tab);
})();
