export { type DashboardHandler, dashboard } from './handler.js';
export { type ServedDashboard, serveDashboard } from './serve.js';
