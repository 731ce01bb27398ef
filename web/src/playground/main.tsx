import { mount } from "../common/mount";
import "./parts/parts.css";
import "./shell/shell.css";
import { App } from "./shell/app";

mount(<App />);
