// An explorer's output holds a live widget and a still. JupyterLab always picks the widget, even once its
// kernel is gone, and then shows an error, or controls that do nothing. This shows the still in that case.
const WIDGET = "application/vnd.jupyter.widget-view+json";

const isExplorer = (output) => String(output.data["text/plain"]).startsWith("Explorer: ");

/** Make one of ipywidgets' renderers draw an explorer's widget only while the kernel can answer it. */
function fallBackOnStill(renderer, rendermime, session) {
  const drawWidget = renderer.renderModel.bind(renderer);
  let output, id, shownLive, kernelLeft;

  async function update() {
    const kernel = session.session?.kernel;
    const live = !kernelLeft && kernel?.connectionStatus === "connected" && kernel.hasComm(id);
    if (!id || live === shownLive) return;
    shownLive = live;
    [...renderer.widgets].forEach((child) => child.dispose());
    renderer.node.textContent = "";
    renderer.show(); // it hides itself when its widget is disposed of
    // ipywidgets blanks the id of a view that it disposes of, so it gets a copy.
    if (live) return drawWidget({ data: { [WIDGET]: { model_id: id } } });

    const { [WIDGET]: _, ...stills } = output.data;
    const still = rendermime.createRenderer(rendermime.preferredMimeType(stills, "any"));
    renderer.addWidget(still);
    return still.renderModel(output);
  }

  renderer.renderModel = (model) => {
    [output, id, shownLive] = [model, isExplorer(model) && model.data[WIDGET].model_id, undefined];
    return id ? update() : drawWidget(model);
  };

  // Naming the renderer as the receiver disconnects these when it is disposed of.
  for (const signal of [session.kernelChanged, session.statusChanged, session.connectionStatusChanged]) {
    signal.connect(update, renderer);
  }
  session.iopubMessage.connect((_, message) => {
    // All that this page hears of a restart that was asked for in another window.
    kernelLeft ||= message.header.msg_type === "shutdown_reply";
    update();
  }, renderer);
}

export default {
  id: "nnlab:stills",
  autoStart: true,
  activate(app) {
    app.docRegistry.addWidgetExtension("Notebook", {
      createNew({ content: { rendermime }, sessionContext }) {
        // ipywidgets replaces its factory whenever a kernel starts, so we wrap what any factory makes.
        const create = rendermime.createRenderer.bind(rendermime);
        rendermime.createRenderer = (mimeType) => {
          const renderer = create(mimeType);
          if (mimeType === WIDGET) fallBackOnStill(renderer, rendermime, sessionContext);
          return renderer;
        };
      },
    });
  },
};
