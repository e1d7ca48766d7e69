"""Where a whole model's time goes: by operator, by idle gap, by collective, by step and by rank."""
