SELECT p.forecast, p.day, p.shift, v.*
FROM plan_visits AS v JOIN plans AS p USING (plan_id)
ORDER BY v.plan_id, v.car, v."order"
