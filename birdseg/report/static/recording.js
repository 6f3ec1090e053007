// A recording's page: zooming, filtering, and playing from anywhere.
(() => {
  const strip = document.querySelector(".strip");
  const [view, picture] = [strip.parentElement, strip.querySelector(".picture")];
  const [zoom, least, play] = ["zoom", "least", "play"].map((id) => document.getElementById(id));
  const [start, end] = [Number(picture.dataset.start), Number(picture.dataset.end)];
  const CLOSEST_S = 1.5, USUAL_S = 10;
  const mostZoom = Math.max(1.01, (end - start) / CLOSEST_S);

  function resize() {
    const middle = (view.scrollLeft + view.clientWidth / 2) / strip.clientWidth;
    strip.style.width = `${100 * mostZoom ** zoom.value}%`;
    strip.classList.toggle("crowded", strip.clientWidth / (end - start) < 50);
    view.scrollLeft = middle * strip.clientWidth - view.clientWidth / 2;
  }

  function filter() {
    const ticked = new Set([...document.querySelectorAll("#legend :checked")].map((box) => box.value));
    for (const syllable of review.syllables) {
      const { species, score } = syllable.dataset;
      syllable.classList.toggle("filtered", !ticked.has(species) || Number(score) < least.value);
    }
    const count = document.querySelectorAll(".syllable:not(.filtered)").length;
    document.getElementById("showing").textContent = `${count} of ${review.syllables.length} syllables`;
    least.nextElementSibling.value = Number(least.value).toFixed(2);
  }

  const timeAt = (x) => start + (x / strip.clientWidth) * (end - start);

  picture.addEventListener("click", (event) => {
    if (event.target.matches(".syllable")) return;
    player.play(picture, timeAt(event.clientX - picture.getBoundingClientRect().left));
  });
  play.addEventListener("click", () => {
    if (player.sound.paused) player.play(picture, timeAt(view.scrollLeft));
    else player.sound.pause();
    play.blur();
  });
  player.sound.addEventListener("play", () => (play.textContent = "Pause"));
  player.sound.addEventListener("pause", () => (play.textContent = "Play"));
  player.sound.addEventListener("timeupdate", () => {
    const x = player.playhead.offsetLeft;
    if (!player.sound.paused && x > view.scrollLeft + view.clientWidth) view.scrollLeft = x - 40;
  });
  zoom.addEventListener("input", resize);
  least.addEventListener("input", filter);
  document.getElementById("legend").addEventListener("change", filter);

  zoom.value = Math.max(0, Math.log((end - start) / USUAL_S) / Math.log(mostZoom));
  resize();
  filter();
  view.scrollLeft = 0;
  const linked = document.getElementById(location.hash.slice(1));
  (linked ?? review.syllables[0])?.scrollIntoView({ block: "nearest", inline: "center" });
  if (linked?.matches(".syllable")) review.select(linked, false);
})();
