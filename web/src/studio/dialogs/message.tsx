import { useState } from "preact/hooks";
import { Dialog } from "../../common/dialog";
import { TextField } from "../../common/fields";
import { Choices } from "../shell/parts";
import { useProject } from "../state/project";
import { closeDialog } from "../state/workspace";

export function SendMessage() {
  const project = useProject();
  const [message, setMessage] = useState(project.jobs.of("run")?.command.at(-1) ?? "");
  const send = () => {
    closeDialog();
    void project.start("run", { message });
  };
  return (
    <Dialog
      title="Send a message"
      description="Runs one turn in a new session. For a conversation, start a preview."
      onClose={closeDialog}
      onSubmit={send}
      footer={<Choices>Send</Choices>}
    >
      <TextField label="Message" required value={message} onValue={setMessage} />
    </Dialog>
  );
}
