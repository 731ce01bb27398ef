import { mount } from "../shared/mount";
import { Brand } from "../shared/brand";

mount(<Brand product="Studio" />);
