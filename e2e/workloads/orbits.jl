# A simulation with planted costs. Run it with: julia orbits.jl STEPS
struct Body
    x::Float64
    v::Float64
end

function attract!(forces, bodies)
    for i in eachindex(bodies), j in eachindex(bodies)
        d = bodies[j].x - bodies[i].x
        forces[i] += d / (d * d + 0.01)
    end
end

# Most of its time is in the system image.
@noinline function energy(bodies)
    total = 0.0
    for body in bodies
        total += sin(1e3 * body.x)
    end
    total
end

function simulate(steps; count=500)
    bodies, total = [Body(i / count, 0.0) for i in 1:count], 0.0
    for _ in 1:steps
        forces = zeros(count)
        attract!(forces, bodies)
        bodies = map((body, force) -> Body(body.x + 1e-6 * body.v, body.v + 1e-3 * force), bodies, forces)
        for _ in 1:20
            total += energy(bodies)
        end
    end
    total
end

simulate(parse(Int, ARGS[1]))
