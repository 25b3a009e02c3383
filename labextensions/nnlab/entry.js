// JupyterLab loads a prebuilt extension as a webpack container, which is any object with `init` and `get`.
// Ours are plain modules that import nothing from JupyterLab, so they need no bundler.
{
  const PLUGINS = ["slides.js", "stills.js"];
  const here = document.currentScript.src;
  const load = async (file) => (await import(new URL(file, here))).default;

  (window._JUPYTERLAB ??= {}).nnlab = {
    init() {},
    async get() {
      const plugins = await Promise.all(PLUGINS.map(load));
      return () => ({ __esModule: true, default: plugins });
    },
  };
}
