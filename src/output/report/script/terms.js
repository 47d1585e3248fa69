// Lets each term explain itself where it is used, to a pointer, a finger and the keyboard. The definitions are those
// of the page's last section.

function explainTerms() {
  const definitions = new Map();
  for (const term of document.querySelectorAll("#terms dt"))
    for (const spelling of term.dataset.spellings.split("|"))
      for (const form of [spelling, spelling[0].toUpperCase() + spelling.slice(1)]) definitions.set(form, term.nextElementSibling);
  if (definitions.size === 0) return;
  // A word that is part of a name, such as root.starved or seed-2, is no term.
  const spellings = [...definitions.keys()].sort((a, b) => b.length - a.length).join("|");
  const pattern = new RegExp(`(?<![\\w.\\-“])(${spellings})s?(?![\\w\\-”]|\\.\\w)`, "g");

  const tip = document.body.appendChild(element("div", { id: "tip", ariaHidden: "true", hidden: true }));
  const hide = () => (tip.hidden = true);
  const termButton = (definition, properties, text) => {
    // A real button is a box of its own, which would let a line break before the comma that follows it.
    const button = element("span", { className: "term", role: "button", tabIndex: 0, ...properties }, text);
    button.setAttribute("aria-describedby", definition.id);
    const show = () => {
      tip.replaceChildren(element("b", {}, definition.previousElementSibling.textContent), " ", definition.textContent);
      tip.hidden = false;
      const { left, bottom } = button.getBoundingClientRect();
      const x = Math.max(8, Math.min(left, document.documentElement.clientWidth - tip.offsetWidth - 8));
      Object.assign(tip.style, { left: `${scrollX + x}px`, top: `${scrollY + bottom + 4}px` });
    };
    const onpointerleave = ({ pointerType }) => pointerType === "mouse" && hide();
    const onkeydown = (event) => {
      if (!["Enter", " "].includes(event.key)) return;
      event.preventDefault();
      show();
    };
    return Object.assign(button, { onkeydown, onmouseenter: show, onfocus: show, onclick: show, onblur: hide, onpointerleave });
  };
  addEventListener("keydown", ({ key }) => key === "Escape" && hide());
  addEventListener("pointerdown", ({ target }) => target.matches(".term") || hide());

  // Each use would be a stop for the keyboard, so only the first in a part of the page is marked.
  const marked = new Map();
  const walker = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT);
  const texts = [];
  while (walker.nextNode()) texts.push(walker.currentNode);
  for (let text of texts) {
    const holder = text.parentElement;
    if (holder.closest("th")) {
      const [[, spelling] = []] = text.data.matchAll(pattern);
      const ariaLabel = `Explain ${spelling}`;
      if (spelling) holder.after(termButton(definitions.get(spelling), { className: "term mark", ariaLabel }, "?"));
    }
    if (holder.closest("a, button, code, h2, script, select, table, noscript, .legend, .diff, #terms, #settings")) continue;
    const part = holder.closest(".findings > li, .headlines > div, figure, section");
    if (!marked.has(part)) marked.set(part, new Set());
    let passed = 0;
    for (const { 0: word, 1: spelling, index } of text.data.matchAll(pattern)) {
      const definition = definitions.get(spelling);
      if (marked.get(part).has(definition)) continue;
      marked.get(part).add(definition);
      const own = text.splitText(index - passed);
      [text, passed] = [own.splitText(word.length), index + word.length];
      own.replaceWith(termButton(definition, {}, word));
    }
  }
}
