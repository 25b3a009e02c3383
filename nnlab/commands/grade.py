"""`nnlab grade`: one mark for each learner and exercise, judged afresh."""

from collections import Counter, defaultdict
from pathlib import Path

from tqdm import tqdm

from nnlab.commands import GRADING_SECONDS, CommandError, lessons, notebooks, report
from nnlab.commands.marking import NOT_ATTEMPTED, NOT_CHECKED, SOLVED, WRONG, Mark, Marking, Teacher
from nnlab.commands.running import side_by_side
from nnlab.commands.submissions import gather
from nnlab.files import require_ours, write_keeping

BEST_FIRST = [SOLVED, WRONG, NOT_CHECKED, NOT_ATTEMPTED]


def grade(
    folder: Path, csv: Path | None = None, exercises: Path | None = None, timeout: float = GRADING_SECONDS
) -> bool:
    if csv and (csv.suffix.lower() != ".csv" or csv.is_dir() or not csv.parent.is_dir()):
        raise CommandError(f"{csv} is no place for the marks. Name a .csv file in a folder that exists.")
    if csv and csv.exists():
        require_ours(csv)  # before the wait
    submissions = gather(folder)
    teacher = Teacher.read(exercises) if exercises else Teacher()
    work = [
        Marking(s, teacher, timeout) for s in submissions if str((folder / s.name).resolve()) != teacher.path
    ]
    markings = list(tqdm(side_by_side(Marking.run, work), "Grading", len(work), leave=False, unit="notebook"))

    problems = [problem for marking in markings for problem in marking.problems]
    problems += _doubt_odd_copies([mark for marking in markings for mark in marking.marks.values()])
    # A teacher's notes beside the subfolders make no learner, and a learner's own scribbles make no class.
    with_exercises = [m for m in markings if m.marks or m.submission.of_lesson]
    own = not any("/" in m.submission.name for m in with_exercises or markings)
    counted = [m for m in markings if m in with_exercises or ("/" in m.submission.name) != own]
    marks = _one_each(counted, teacher, problems)
    if not marks:
        raise CommandError("\n".join([f"{folder}: no notebook there has an exercise.", *problems]))

    lines = report.progress(marks) if own else report.class_summary(marks)
    if not own:
        with_notebooks = {submission.name.partition("/")[0] for submission in submissions}
        for child in sorted(folder.iterdir()):
            if child.is_dir() and child.name not in with_notebooks and not notebooks.is_clutter(child):
                problems.append(f"{child.name}: no notebooks in this folder.")
        if names := sorted({mark.exercise for mark in marks if mark.copy}):
            lines += ["", f"Judged by each learner's own copy of the exercise: {', '.join(names)}."]
            lines += ["To use yours, add --exercises FILE."]
    report.show(lines, problems)
    if csv and (backup := write_keeping(csv, report.as_csv(marks))):
        print(f"\nThe earlier {csv} is kept as {backup}.")
    return True


def _doubt_odd_copies(marks: list[Mark]) -> list[str]:
    """Withdraw a mark that was given by another version of the exercise than most of the class has."""
    copies: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for mark in marks:
        copies[mark.lesson, mark.exercise][mark.copy] += 1
    problems = []
    for mark in marks:
        counts = copies[mark.lesson, mark.exercise]
        # Exercises with unseeded cases differ for everybody, which says nothing about anybody.
        if mark.copy and counts[mark.copy] < max(counts.values()):
            mark.status, mark.mistake, mark.line = NOT_CHECKED, "", ""
            mark.message = "this copy of the exercise differs from the class's. Grade with --exercises FILE."
            problems.append(f"{mark.notebook}, exercise {mark.exercise}: {mark.message}")
    return problems


def _one_each(markings: list[Marking], teacher: Teacher, problems: list[str]) -> list[Mark]:
    """A mark for every learner and every exercise that anybody had, in the order of the lessons."""
    given: dict[tuple[str, str, str], list[Mark]] = defaultdict(list)
    handed_in: dict[str, list[Marking]] = defaultdict(list)
    columns: list[tuple[str, str]] = [(lesson, name) for name, lesson in teacher.lessons.items()]
    for marking in markings:
        work = marking.submission
        columns += [(work.lesson, name) for name in work.of_lesson]
        handed_in[work.learner].append(marking)
        for mark in marking.marks.values():
            columns.append((mark.lesson, mark.exercise))
            given[mark.learner, mark.lesson, mark.exercise].append(mark)
    columns = sorted(dict.fromkeys(columns), key=lambda c: (f"{c[0]}.ipynb" != lessons.START, c[0]))

    marks = []
    for learner, theirs in handed_in.items():
        for lesson, exercise in columns:
            found = given[learner, lesson, exercise] or [_unmarked(theirs, lesson, exercise)]
            marks.append(min(found, key=lambda mark: BEST_FIRST.index(mark.status)))
            if len(tried := [mark.notebook for mark in found if mark.status != NOT_ATTEMPTED]) > 1:
                problems.append(
                    f"{exercise} is answered in {' and '.join(tried)}, and the best counts. "
                    "If these are different learners, give each a subfolder."
                )
    return marks


def _unmarked(theirs: list[Marking], lesson: str, exercise: str) -> Mark:
    """Without a verdict, an exercise was not attempted, unless it may lie in a notebook that did not run."""
    learner = theirs[0].submission.learner
    for marking in theirs:
        work = marking.submission
        if not marking.complete and (work.lesson == lesson or not work.of_lesson):
            return Mark(work.name, learner, lesson, exercise, NOT_CHECKED, message=marking.problems[-1])
        if work.lesson == lesson and exercise in work.functions and not work.untouched:
            message = "The notebook has the function, but not its Exercise. Grade with --exercises FILE."
            return Mark(work.name, learner, lesson, exercise, NOT_CHECKED, message=message)
    name = next((m.submission.name for m in theirs if m.submission.lesson == lesson), "")
    return Mark(name, learner, lesson, exercise, NOT_ATTEMPTED, message="" if name else "Not handed in.")
