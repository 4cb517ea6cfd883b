import { idleCpu } from './top.ts';

export default idleCpu('CPU of the broker and 20 idle sandboxes, with no `top`', false, 0.5);
