// The half of lab.py that runs inside the JupyterLab page.
() => {
  const app = window.jupyterapp;
  const panel = app.shell.currentWidget;
  const notebook = panel.content;
  const pause = (ms) => new Promise((done) => setTimeout(done, ms));
  const frame = () => new Promise(requestAnimationFrame);
  const all = (node, selector) => [...node.querySelectorAll(selector)];
  const opening = (cell) => cell.model.sharedModel.getSource().replace(/\s+/g, " ").slice(0, 50);
  const onScreen = () => notebook.widgets.filter((cell) => cell.hasClass("jp-deck-mod-onscreen"));

  async function until(condition, what, seconds = 120) {
    const deadline = Date.now() + 1000 * seconds;
    while (!condition()) {
      if (Date.now() > deadline) throw new Error(`Gave up waiting for ${what}.`);
      await pause(50);
    }
  }

  // Maths, pictures and widgets each arrive in their own time, and each changes the height of its cell.
  async function settle(cells) {
    const shape = () => cells.map(({ node }) => [node.offsetHeight, all(node, "*").length]).join();
    const loading = ({ node }) =>
      all(node, "img").some((image) => !image.complete) || node.textContent.includes("Loading widget...");
    let before;
    do {
      before = shape();
      await until(() => !cells.some(loading), "pictures and widgets");
      await document.fonts.ready;
      await frame();
      await frame();
    } while (shape() !== before);
  }

  const scrollsSideways = (node) =>
    all(node, ".jp-OutputArea-output, .jp-OutputArea-output *, .jp-MarkdownOutput, .jp-MarkdownOutput *").some(
      (part) => part.scrollWidth > part.clientWidth + 2 && /auto|scroll/.test(getComputedStyle(part).overflowX),
    );

  function problemsOf(cell) {
    const outputs = cell.model.toJSON().outputs ?? [];
    const shown = all(cell.node, ".jp-OutputArea-output").map((output) => output.textContent).join("\n");
    const pictures = all(cell.node, "img").filter((image) => image.style.display !== "none");
    // JupyterLab leaves a PNG output's alt text in its metadata. A widget's picture is described beside it.
    const undescribed = [
      ...outputs.filter((o) => o.data?.["image/png"] && !o.metadata["image/png"]?.alt),
      ...pictures.filter((image) => !image.closest(".jp-RenderedImage") && !image.alt && !shown.includes("Picture: ")),
    ];
    const found = [
      ...outputs.filter((o) => o.output_type === "error").map((o) => `error: ${o.ename}: ${o.evalue}`),
      ...outputs.filter((o) => o.name === "stderr").map((o) => `stderr: ${o.text}`),
      ...(shown.match(/model not found|Error displaying widget/g) ?? []).slice(0, 1).map((t) => `widget: ${t}`),
      ...(shown.match(/<[\w.]+.* at 0x\w+>|<Figure size.*>|<Axes.*>|<IPython\..*>|\w+\((children|value)=/g) ?? [])
        .map((text) => `repr: ${text}`),
      // MathJax draws an unknown command in red instead of reporting it.
      ...all(cell.node, "mjx-merror, mjx-mtext[style*='red']").map(
        (error) => `maths: ${error.getAttribute("data-mjx-error") ?? "unknown command"}`,
      ),
      ...undescribed.map(() => "picture without alt text"),
      ...pictures.filter((image) => !image.naturalWidth).map(() => "broken picture"),
    ];
    const prose = cell.node.querySelector(".jp-MarkdownOutput")?.cloneNode(true);
    if (prose) all(prose, "code, mjx-container").forEach((part) => part.remove());
    if (prose?.textContent.includes("$")) found.push("maths: left as source");
    if (scrollsSideways(cell.node)) found.push("scrolls sideways");
    return found.map((problem) => `${problem.slice(0, 300)} (in "${opening(cell)}")`);
  }

  window.lesson = {
    cells: () => notebook.widgets.map(({ model }) => ({ type: model.type, source: model.sharedModel.getSource() })),

    trusted: () => notebook.widgets.every(({ model }) => model.type !== "code" || model.trusted),

    async ready() {
      await app.restored;
      await panel.revealed;
      await until(() => !document.getElementById("jupyterlab-splash"), "the splash screen to go");
      app.shell.collapseLeft();
      await until(() => panel.sessionContext.session?.kernel?.status === "idle", "the kernel");
      await until(() => notebook.widgets.every((cell) => !cell.isPlaceholder()), "the cells");
      const maths = notebook.widgets.filter(({ model }) =>
        model.type === "markdown" && /\$[^$]+\$/.test(model.sharedModel.getSource().replace(/`+[^`]*`+/g, "")));
      // Maths that never renders is not an error here: problems() names its cell.
      await until(() => maths.every(({ node }) => node.querySelector("mjx-container")), "maths", 30).catch(() => {});
      await settle(notebook.widgets);
    },

    async show(index) {
      await notebook.scrollToItem(index, "center");
      await settle([notebook.widgets[index]]);
    },

    async run(first, last, seconds) {
      for (let index = first; index <= last; index++) {
        if (notebook.widgets[index].model.type !== "code") continue;
        notebook.activeCellIndex = index;
        let finished = false;
        app.commands.execute("notebook:run-cell").finally(() => (finished = true));
        await until(() => finished, `"${opening(notebook.widgets[index])}" to run`, seconds);
      }
      await pause(500);
      await settle(notebook.widgets);
    },

    problems: () => notebook.widgets.flatMap(problemsOf),

    async present() {
      notebook.activeCellIndex = 0;
      await app.commands.execute("deck:start");
      await until(() => panel.hasClass("jp-Deck") && onScreen().length, "the first slide");
      await pause(1100); // the deck rearranges the side bars a second after it starts
    },

    // Reveal the rest of this slide as a presenter would, folded answers too, then measure it.
    async slide() {
      const cells = onScreen();
      notebook.activeCellIndex = notebook.widgets.indexOf(cells.at(-1));
      for (const answer of cells.flatMap(({ node }) => all(node, "details"))) answer.open = true;
      await settle(cells);
      for (let node = cells[0].node; node; node = node.parentElement) node.scrollTop = 0;
      const { paddingTop, paddingBottom } = getComputedStyle(notebook.viewportNode);
      const top = cells[0].node.getBoundingClientRect().top;
      return {
        cells: cells.map((cell) => notebook.widgets.indexOf(cell)),
        height: Math.round(cells.at(-1).node.getBoundingClientRect().bottom - top),
        room: innerHeight - parseFloat(paddingTop) - parseFloat(paddingBottom),
        too_wide: cells.some(({ node }) => scrollsSideways(node) ||
          all(node, ".cm-scroller").some((code) => code.scrollWidth > code.clientWidth + 2)),
        words: opening(cells[0]),
      };
    },

    // What the space bar does. False at the end of the deck.
    async advance() {
      const before = notebook.activeCellIndex;
      await app.commands.execute("deck:go", { direction: "down", alternate: "forward" });
      return notebook.activeCellIndex > before;
    },
  };
}
