// Keeps the key of the session that is about to begin where no other port or site can read it.
// Unlike submit, this event also fires when a password manager sends the form.
document.addEventListener("formdata", (event) => {
  localStorage.setItem("charter_browser_key", event.formData.get("browser_key"));
});
