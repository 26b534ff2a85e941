"use strict";
{
  const zone = document.getElementById("drop"), status = document.getElementById("status");

  async function send(files) {
    if (!files.length) return;
    if (files.length > 1) return (status.textContent = "Drop one file. Several ranks can go in a zip.");
    if (files[0].size > zone.dataset.most) return (status.textContent = "That file is over the limit (--max-mb).");
    status.textContent = `Reading ${files[0].name}…`;
    try {
      const reply = await fetch(`/analyze?name=${encodeURIComponent(files[0].name)}`, {method: "POST", body: files[0]});
      const text = await reply.text();
      status.textContent = reply.ok ? "" : text;
      if (reply.ok) location.assign(text);
    } catch {
      status.textContent = "It could not be sent. Is it a file, and is `frx view` still running?";
    }
  }

  zone.querySelector("input").addEventListener("change", ({target}) => send([...target.files]).then(() => (target.value = "")));
  for (const kind of ["dragover", "dragleave", "drop"]) {
    addEventListener(kind, (event) => {
      event.preventDefault();
      zone.classList.toggle("over", kind === "dragover");
      if (kind === "drop") send([...event.dataTransfer.files]);
    });
  }
}
