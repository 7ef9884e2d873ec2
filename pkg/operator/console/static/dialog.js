// Each question has a dialog of its own, so an answer that comes after it was closed cannot reach the next one.

const notesShown = 100;
const late = document.getElementById("late");
late.addEventListener("click", () => (late.hidden = true));

export class Dialog {
  constructor({ ask, detail, fields, verb, dangerous }) {
    this.ask = ask;
    this.element = document.body.appendChild(document.getElementById("action-template").content.firstElementChild.cloneNode(true));
    const part = (selector) => this.element.querySelector(selector);
    [this.form, this.status, this.notes, this.progress] = ["form", ".status", ".notes", "progress"].map(part);
    [this.go, this.leave] = [".primary", ".close"].map(part);
    part("h2").textContent = ask;
    part(".detail").textContent = detail;
    for (const label of this.form.querySelectorAll("[data-field]")) {
      if (!fields?.split(" ").includes(label.dataset.field)) label.remove();
    }
    this.go.textContent = verb;
    this.go.classList.toggle("danger", dangerous);
    this.leave.addEventListener("click", () => this.element.dispatchEvent(new Event("cancel", { cancelable: true })) && this.close());
    this.onClose(() => this.element.remove());
    late.hidden = true;
    this.element.showModal();
    (part("input:not([type=checkbox])") ?? (dangerous ? this.leave : this.go)).focus();
  }

  onSubmit(perform) {
    this.form.addEventListener("submit", async (event) => {
      event.preventDefault();
      this.go.disabled = true;
      this.progress.hidden = false;
      this.leave.textContent = "Close";
      this.say("");
      await perform();
      this.go.disabled = false;
    });
  }

  onClose(handle) {
    this.element.addEventListener("close", handle);
  }

  // insteadOfLeaving turns the button that closes the dialog, and Escape, to another use until the signal is aborted.
  insteadOfLeaving(word, handle, signal) {
    this.go.hidden = true;
    this.leave.textContent = word;
    this.leave.focus();
    const intercept = (event) => {
      event.preventDefault();
      handle();
    };
    this.element.addEventListener("cancel", intercept, { signal });
    signal.addEventListener("abort", () => (this.leave.textContent = "Close"));
  }

  values() {
    return Object.fromEntries(new FormData(this.form));
  }

  isOpen() {
    return this.element.open;
  }

  close() {
    this.element.close();
  }

  say(text) {
    this.status.textContent = text;
    this.status.className = "status";
    this.notes.replaceChildren();
  }

  // fail tells of a problem on the page itself if the dialog has been closed.
  fail(text) {
    this.say(text);
    this.status.classList.add("error", "ink");
    this.progress.hidden = true;
    if (this.isOpen()) return;
    late.textContent = `${this.ask} ${text}`;
    late.hidden = false;
  }

  note(text) {
    if (this.notes.children.length < notesShown) this.notes.appendChild(document.createElement("li")).textContent = text;
  }

  offerDanger(verb) {
    this.go.textContent = verb;
    this.go.classList.add("danger");
    this.leave.focus();
  }
}
