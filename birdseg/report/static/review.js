// Choosing a syllable, giving a verdict on it, and saving the verdicts as a review file.
const review = (() => {
  const { scope, heading } = JSON.parse(document.getElementById("setup").textContent);
  const prefix = `birdseg:${scope}:`;
  const syllables = [...document.querySelectorAll(".syllable")];
  const isQueue = Boolean(document.querySelector(".queue"));
  const isAudit = Boolean(document.querySelector(".audit"));
  const rename = document.getElementById("rename");
  const [name] = rename.elements;
  let selected;

  const recordOf = (syllable) => JSON.parse(syllable.dataset.record);
  const stored = (key) => JSON.parse(localStorage.getItem(key));
  const allStored = () => Object.keys(localStorage).filter((key) => key.startsWith(prefix)).map(stored);
  const wording = (decision) => (decision ? decision.label || decision.verdict : "");

  // An audit asks afresh about a syllable that was picked out elsewhere.
  function decisionOn(syllable) {
    const { key, runs } = recordOf(syllable);
    const decision = stored(prefix + key);
    if (String(decision?.runs) !== String(runs)) return null; // analysed again since
    return decision?.verdict === "cleared" || (isAudit && !decision?.audit) ? null : decision;
  }

  function mark(syllable) {
    const decision = decisionOn(syllable);
    syllable.dataset.verdict = decision?.verdict ?? "";
    syllable.querySelector(".verdict")?.replaceChildren(wording(decision));
  }

  function describe() {
    const decisions = allStored();
    const count = decisions.filter(({ verdict }) => verdict !== "cleared").length;
    document.getElementById("decided").textContent = count ? `${count} reviewed` : "";
    document.getElementById("save").disabled = !decisions.length;
    if (!selected) return;
    const { suggested } = recordOf(selected);
    const question = `${suggested === "unknown" ? "A bird" : suggested}?`;
    const place = isQueue ? `${syllables.indexOf(selected) + 1} of ${syllables.length}` : "";
    const parts = [place, question, selected.dataset.confidence, wording(decisionOn(selected))];
    document.getElementById("selection").textContent = parts.filter(Boolean).join("  ·  ");
    document.querySelector("footer").hidden = false;
  }

  function play() {
    const { start_s, end_s } = recordOf(selected);
    const card = selected.querySelector(".picture");
    if (card) player.play(card);
    else player.play(selected.closest(".picture"), start_s - 0.1, end_s + 0.15);
  }

  function select(syllable, aloud = true) {
    selected?.classList.remove("selected");
    selected = syllable;
    selected.classList.add("selected");
    if (!isQueue) selected.scrollIntoView({ block: "nearest", inline: "nearest" });
    rename.hidden = true;
    describe();
    if (aloud) play();
  }

  function move(steps) {
    const visible = syllables.filter((each) => each === selected || !each.matches(".filtered"));
    const next = visible[visible.indexOf(selected) + steps];
    if (next) select(next);
  }

  function decide(verdict, label = "") {
    const record = recordOf(selected);
    const audit = isAudit || Boolean(decisionOn(selected)?.audit);
    const decision = { ...record, verdict, label, audit, decided_at: new Date().toISOString() };
    try {
      localStorage.setItem(prefix + record.key, JSON.stringify(decision));
    } catch {
      return alert("The browser has no room for more. Save the review, then clear its site data.");
    }
    mark(selected);
    describe();
    if (verdict !== "cleared") move(1);
  }

  function save() {
    const decisions = allStored();
    const file = new Blob([JSON.stringify({ ...heading, decisions })], { type: "application/json" });
    const href = URL.createObjectURL(file);
    Object.assign(document.createElement("a"), { href, download: "birdseg-review.json" }).click();
  }

  const actions = {
    " ": play,
    r: () => decide("right"),
    s: () => ((rename.hidden = false), name.focus(), name.select()),
    n: () => decide("not a bird"),
    u: () => decide("unsure"),
    backspace: () => decide("cleared"),
    arrowleft: () => move(-1),
    arrowright: () => move(1),
  };

  document.addEventListener("keydown", (event) => {
    if (event.key === "Escape") rename.hidden = true;
    const action = actions[event.key.toLowerCase()];
    const isTaken = event.ctrlKey || event.metaKey || event.altKey || event.target === name;
    const isSliding = event.target.type === "range" && event.key.startsWith("Arrow");
    if (!selected || !action || isTaken || isSliding) return;
    event.preventDefault();
    if (!event.repeat || event.key.startsWith("Arrow")) action(); // a held key is one verdict
  });
  for (const button of document.querySelectorAll("[data-key]")) {
    button.addEventListener("click", () => (button.blur(), actions[button.dataset.key]()));
  }
  rename.addEventListener("submit", (event) => {
    event.preventDefault();
    rename.hidden = true;
    name.blur();
    if (name.value.trim()) decide("renamed", name.value.trim());
  });
  document.getElementById("save").addEventListener("click", (event) => (event.target.blur(), save()));
  for (const syllable of syllables) {
    mark(syllable);
    syllable.addEventListener("click", (event) => event.target.closest("a") || select(syllable));
  }

  describe();
  const undecided = syllables.find((each) => !each.dataset.verdict) ?? syllables.at(-1);
  if (isQueue && undecided) select(undecided, false);
  return { select, syllables };
})();
