// Keeps the zoom in the page's address, as in #at=queue-chart&queue=2&from=60&to=120, and follows such addresses.

function keepAddress() {
  // What the address says apart from the span.
  let place = {};
  const write = () => {
    const times = isWholeRun() ? {} : { from: +span.from.toFixed(3), to: +span.to.toFixed(3) };
    const isPlain = isWholeRun() && !("queue" in place);
    history.replaceState(null, "", isPlain ? (place.at ? `#${place.at}` : location.href.split("#")[0]) : `#${new URLSearchParams({ ...place, ...times })}`);
  };
  const follow = () => {
    const hash = location.hash.slice(1);
    const { at, queue, from, to } = hash.includes("=") ? Object.fromEntries(new URLSearchParams(hash)) : { at: hash };
    place = { ...(at && { at }), ...(queue && { queue }) };
    let target = document.getElementById(at);
    const choice = queue && target?.querySelector("select");
    if (choice && choice.options[queue]) {
      choice.selectedIndex = queue;
      choice.onchange();
    } else if (queue) target = document.getElementById(`${at}-${queue}`) ?? target;
    if (span.end > 0 && +from < +to) showSpan(+from, +to);
    // A link to a section leaves the zoom as it is, but going back to the bare address undoes it.
    else if (span.end > 0) hash ? write() : showSpan(0, span.end);
    if (!target) return;
    target.tabIndex = -1;
    target.focus({ preventScroll: true });
    target.scrollIntoView();
  };
  span.watchers.push(write);
  addEventListener("hashchange", follow);
  // A link to the present address changes nothing, and so raises no event.
  addEventListener("click", ({ target }) => target.closest("a")?.hash === location.hash && location.hash && follow());
  for (const figure of document.querySelectorAll("#queue-chart, #record-chart"))
    figure.querySelector("select")?.addEventListener("change", ({ target }) => {
      place = { at: figure.id, queue: target.selectedIndex };
      write();
    });
  if (location.hash) follow();
}
