// Ignore the second click of a double click or tap if a different control is now under it.

const DOUBLE_TAP = { milliseconds: 500, pixels: 32 };
let last;

export function setUpTaps() {
  addEventListener("click", ignoreSecondTap, true);
}

function ignoreSecondTap(event) {
  // A click made by a key or a script has a `detail` of 0.
  if (!event.detail) return;
  const { timeStamp, clientX, clientY } = event;
  const control = event.target.closest("a, button, summary");
  // Browsers count the clicks of a mouse, but not all of them count taps.
  const isSecond =
    event.detail > 1 ||
    (matchMedia("(pointer: coarse)").matches &&
      timeStamp - last?.timeStamp < DOUBLE_TAP.milliseconds &&
      Math.hypot(clientX - last.clientX, clientY - last.clientY) < DOUBLE_TAP.pixels);
  const isIgnored = isSecond && control && control !== last?.control;
  last = { timeStamp, clientX, clientY, control: isIgnored ? last?.control : control };
  if (!isIgnored) return;
  event.preventDefault();
  event.stopImmediatePropagation();
}
