import type { Row } from '../../../analysis/reports/memories.js';
import type { Content } from '../parts.js';
import type { Visit } from '../visit.js';
import { verdictForm } from './verdict-form.js';

export async function deskForm(visit: Visit, row: Row): Promise<Content> {
  return verdictForm(visit, row);
}
