import { beforeEach } from 'vitest';
import { hasEmulator } from '../support/emulator.js';

beforeEach(({ skip }) => skip(!hasEmulator));
