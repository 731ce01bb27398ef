import { mount } from "../shared/mount";
import { takeToken } from "./api";
import { App, SignInResult } from "./shell/app";
import { hasUnsavedEdits, refresh } from "./state/workspace";

const signIn = new URLSearchParams(location.hash.slice(1)).get("sign-in");
if (signIn) {
  mount(<SignInResult done={signIn === "done"} />);
} else {
  takeToken();
  void refresh();
  // After a restart, the new launch URL pasted into this tab differs only in its fragment.
  addEventListener("hashchange", () => takeToken() && refresh());
  addEventListener("beforeunload", (event) => hasUnsavedEdits() && event.preventDefault());
  mount(<App />);
}
