// Where a notebook breaks into slides, and what each press shows.

const ANSWER = ".jp-MarkdownOutput details:not(details details)";
const QUESTION = /\*\*Predict\b/;

export const answersOf = (cell) => [...cell.node.querySelectorAll(ANSWER)];

/** The heading that a cell begins with, if any. */
export const headingOf = (cell) => cell.node.querySelector(".jp-MarkdownOutput > :is(h1, h2, h3):first-child");

/**
 * One step for each press: `{slide, cells, echo, opened}`. It shows `cells`, with `opened` answers of the last
 * one open, under the output of `echo`, a cell that is repeated from the slide before.
 */
export function planSteps(cells, room) {
  return breakIntoSlides(measure(cells), room).flatMap(({ parts, echo }, slide) =>
    parts.flatMap((part, index) => {
      const cells = parts.slice(0, index + 1).map(({ cell }) => cell);
      const next = parts[index + 1];
      const stops = [];
      for (let opened = part.isAnswer ? 1 : 0; opened < part.answers; opened++) stops.push(opened);
      if (!next || next.waits || (part.asks && !part.answers)) stops.push(part.answers);
      return stops.map((opened) => ({ slide, cells, echo, opened }));
    }),
  );
}

/** The cells that have something to show, each with its height when its answers are open. */
function measure(cells) {
  const closed = cells.flatMap(answersOf).filter((answer) => !answer.open);
  for (const answer of closed) answer.open = true;
  const parts = [];
  let starts = false; // a break marked on a cell with nothing to show passes to the next one
  for (const cell of cells) {
    const type = cell.model.getMetadata("slideshow")?.slide_type;
    const source = cell.model.sharedModel.getSource().trim();
    if (type === "skip" || type === "notes") continue;
    starts ||= type === "slide" || type === "subslide" || (type !== "fragment" && !!headingOf(cell));
    const isCode = cell.model.type === "code";
    const output = (isCode && cell.outputArea.node.offsetHeight) || 0;
    if (!output && (!source || cell.inputHidden)) continue;
    const isAnswer = !isCode && source.startsWith("<details");
    const answers = answersOf(cell).length;
    const asks = !isCode && !isAnswer && (answers > 0 || QUESTION.test(source));
    const waits = isAnswer || type === "fragment";
    parts.push({ cell, height: cell.node.offsetHeight, output, starts, waits, isCode, isAnswer, answers, asks });
    starts = false;
  }
  for (const answer of closed) answer.open = false;
  return parts;
}

function breakIntoSlides(parts, room) {
  const slides = [];
  let used = 0;
  parts.forEach((part, index) => {
    const [before, next] = [parts[index - 1], parts[index + 1]];
    // Prose goes with the code that it introduces. A question is rather about what came before it.
    const introduces = !part.isCode && !part.asks && !part.isAnswer && next?.isCode && !next.starts;
    const needed = introduces && part.height + next.height <= room ? part.height + next.height : part.height;
    if (!before || part.starts || used + needed > room) {
      // Prose that is pushed off a slide takes along the output that it follows, if there is room for both.
      const echoes = !part.starts && !part.isCode && before?.output > 0 && before.output + needed <= room;
      slides.push({ parts: [], echo: echoes ? before.cell : null });
      used = echoes ? before.output : 0;
    }
    slides.at(-1).parts.push(part);
    used += part.height;
  });
  return slides;
}
