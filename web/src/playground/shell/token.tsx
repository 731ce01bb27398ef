import { useState } from "preact/hooks";
import { Button } from "../../common/button";
import { Dialog } from "../../common/dialog";
import { TextField } from "../../common/fields";
import { useAction } from "../../common/hooks";
import { askingForToken, token } from "../api";

export function TokenDialog() {
  const [typed, setTyped] = useState(token.value);
  const close = () => (askingForToken.value = false);
  const use = useAction(async () => {
    const given = typed.trim().replace(/^Bearer\s+/i, "");
    if (/[^\x20-\x7e]/.test(given)) throw new Error("A token has only printable ASCII characters.");
    const tried = await fetch("/_harnest/agent", {
      headers: given ? { Authorization: `Bearer ${given}` } : {},
    });
    if (given && !tried.ok) throw new Error("The agent did not accept this token.");
    token.value = given;
    close();
  });
  return (
    <Dialog
      title="Bearer token"
      description="It goes with each request to this agent. Only this page holds it, so a reload forgets it."
      onClose={close}
      onSubmit={use.run}
      error={use.error}
      footer={
        <Button type="submit" variant="primary" busy={use.busy}>
          Use token
        </Button>
      }
    >
      <TextField label="Token" secret value={typed} onValue={setTyped} hint="Leave it empty to send none." />
    </Dialog>
  );
}
