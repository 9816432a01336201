import { listCategories } from '../../analysis/reports/directory.js';
import { checkScope, checkTenant } from '../../core/domain/scope.js';
import type { Runtime } from '../../core/runtime.js';
import { importSettings, lacking } from '../../files/import-settings.js';
import type { Survey } from '../../files/survey.js';
import { surveyStore } from '../../files/survey-store.js';
import type { Check } from './checks.js';
import { describeSurvey, settingsText, surveyNotes, surveyProblems } from './survey-report.js';

export interface CategoryReport {
  category: string;
  survey: Survey;
  lines: string[];
  checks: Check[];
}

/** Holds each of a tenant's stored categories against the config. */
export async function checkCategories(runtime: Runtime, tenant?: string): Promise<CategoryReport[]> {
  const tenantId = checkTenant(tenant);
  const stored = await listCategories(runtime.store, tenantId);
  const reports: CategoryReport[] = [];
  for (const category of new Set([...runtime.categories.keys(), ...stored])) {
    const [scope, settings] = [checkScope({ tenantId, category }), runtime.category(category)];
    const survey = await surveyStore(runtime, scope);
    const problems = surveyProblems(survey, settings, 'settings');
    const missing = settingsText(lacking(await importSettings(runtime, scope), settings));
    if (missing) problems.unshift(`It was imported with settings that the config lacks. Add: ${missing}`);
    const lines = describeSurvey(survey, settings);
    if (lines.length === 0 && problems.length === 0) continue;
    const said = (status: Check['status'], messages: string[]): Check[] =>
      messages.map((message) => ({ name: 'data', status, message: `"${category}": ${message}` }));
    const checks = [...said('failed', problems), ...said('warning', missing ? [] : surveyNotes(survey, settings))];
    reports.push({
      category,
      survey,
      lines: [`The category "${category}", ${survey.cases} memories:`, '', ...lines],
      checks: checks.length > 0 ? checks : said('ok', ['The store and the config agree.']),
    });
  }
  return reports;
}
