// Plays part of a picture's sound, with a playhead over the picture.
const player = (() => {
  const sound = document.getElementById("sound");
  const playhead = Object.assign(document.createElement("div"), { className: "playhead" });
  let picture, stopAt, frame;

  function follow() {
    const { start, end } = picture.dataset;
    playhead.style.left = `${(100 * sound.currentTime) / (end - start)}%`;
    if (sound.currentTime >= stopAt) sound.pause();
    if (!sound.paused) frame = requestAnimationFrame(follow);
  }
  sound.addEventListener("playing", () => (cancelAnimationFrame(frame), follow()));

  // Times are seconds into the recording.
  function play(element, from = 0, to = Infinity) {
    if (element !== picture) sound.src = element.dataset.sound;
    picture = element;
    picture.append(playhead);
    sound.currentTime = Math.max(0, from - picture.dataset.start);
    stopAt = to - picture.dataset.start;
    sound.play().catch(() => {}); // the next sound may cut in before this one has begun
  }

  return { play, sound, playhead };
})();
